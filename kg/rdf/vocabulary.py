"""Lists every RDF term that the code uses. Tests hold `KG` to the ontology, in both directions."""

from typing import ClassVar

from pyoxigraph import NamedNode


class Namespace:
    """Each annotated name of a subclass becomes the term of that name. A Python keyword ends in `_`."""

    IRI: ClassVar[str]

    def __init_subclass__(cls, iri: str) -> None:
        cls.IRI = iri
        for name in cls.__annotations__:
            setattr(cls, name, NamedNode(iri + name.removesuffix("_")))


class KG(Namespace, iri="https://w3id.org/lake-kg#"):
    # ontology/metamodel.ttl
    Facet: NamedNode
    facet: NamedNode
    key: NamedNode
    value: NamedNode
    term: NamedNode
    partOf: NamedNode
    owner: NamedNode
    contact: NamedNode
    dataStatus: NamedNode
    successor: NamedNode
    termStatus: NamedNode
    position: NamedNode
    dismissedTerm: NamedNode

    # ontology/objects.ttl
    Dataset: NamedNode
    Object: NamedNode
    Area: NamedNode
    Project: NamedNode
    ObjectType: NamedNode
    Structure: NamedNode
    Representation: NamedNode
    Folder: NamedNode
    path: NamedNode
    alias: NamedNode
    tableNames: NamedNode
    current: NamedNode
    area: NamedNode
    project: NamedNode
    objectType: NamedNode
    versionCount: NamedNode
    representationCount: NamedNode
    totalSize: NamedNode
    isVersionOf: NamedNode
    semanticVersion: NamedNode
    stable: NamedNode
    snapshot: NamedNode
    format: NamedNode
    compression: NamedNode
    size: NamedNode
    checksum: NamedNode
    category: NamedNode
    storage: NamedNode
    structure: NamedNode
    wrapper: NamedNode
    assumption: NamedNode
    ambiguity: NamedNode
    readError: NamedNode
    crs: NamedNode
    boundingBox: NamedNode
    preview: NamedNode
    bagOfWords: NamedNode
    documentation: NamedNode
    documents: NamedNode
    describedIn: NamedNode
    representationOf: NamedNode
    transformation: NamedNode
    onDemand: NamedNode
    Structured: NamedNode
    SemiStructured: NamedNode
    Unstructured: NamedNode

    # ontology/schemas.ttl
    Schema: NamedNode
    Attribute: NamedNode
    Domain: NamedNode
    column: NamedNode
    schema: NamedNode
    schemaVariant: NamedNode
    documentCount: NamedNode
    attribute: NamedNode
    rowCount: NamedNode
    datatype: NamedNode
    datatypeHint: NamedNode
    nullCount: NamedNode
    distinctCount: NamedNode
    minimum: NamedNode
    maximum: NamedNode
    frequentValues: NamedNode
    unit: NamedNode
    dimensions: NamedNode
    primaryKey: NamedNode
    references: NamedNode
    domain: NamedNode
    domainConfidence: NamedNode
    pattern: NamedNode
    allowedValue: NamedNode
    checkDigits: NamedNode
    nameHint: NamedNode
    personal: NamedNode
    markedBy: NamedNode
    personalCategory: NamedNode
    valueSource: NamedNode
    distinctivePattern: NamedNode
    weakNameHint: NamedNode
    companion: NamedNode
    nameRequired: NamedNode
    valuesNeeded: NamedNode
    shareNeeded: NamedNode
    contraryHint: NamedNode
    detector: NamedNode
    domainEvidence: NamedNode

    # ontology/links.ttl
    SimilarityLink: NamedNode
    JoinLink: NamedNode
    CompositeKeyLink: NamedNode
    ColumnPair: NamedNode
    VersionLink: NamedNode
    SeriesLink: NamedNode
    DomainFit: NamedNode
    Grouping: NamedNode
    Cluster: NamedNode
    similarTo: NamedNode
    similarSchema: NamedNode
    duplicateOf: NamedNode
    describes: NamedNode
    joinsWith: NamedNode
    similarityLink: NamedNode
    joinLink: NamedNode
    compositeKey: NamedNode
    compositeKeyLink: NamedNode
    columnPair: NamedNode
    fromColumn: NamedNode
    toColumn: NamedNode
    keyNumber: NamedNode
    versionLink: NamedNode
    seriesLink: NamedNode
    supersededBy: NamedNode
    arrivesAs: NamedNode
    repeatedShare: NamedNode
    repetition: NamedNode
    passesOver: NamedNode
    checksumMatch: NamedNode
    domainFit: NamedNode
    withheldAs: NamedNode
    personalAs: NamedNode
    suspectedAs: NamedNode
    namesakeFit: NamedNode
    candidateDomain: NamedNode
    namesakeDomain: NamedNode
    share: NamedNode
    distinctiveShare: NamedNode
    hinted: NamedNode
    target: NamedNode
    score: NamedNode
    metric: NamedNode
    foreignKey: NamedNode
    schemaChange: NamedNode
    breaking: NamedNode
    upstream: NamedNode
    upstreamColumn: NamedNode
    LinkPeriod: NamedNode
    linkPeriod: NamedNode
    since: NamedNode
    until: NamedNode
    indirect: NamedNode
    influencedBy: NamedNode
    copies: NamedNode
    renamedFrom: NamedNode
    summarises: NamedNode
    coParent: NamedNode
    pairwise: NamedNode
    member: NamedNode
    groupedBy: NamedNode

    # ontology/operations.ttl
    Operation: NamedNode
    Agent: NamedNode
    Source: NamedNode
    readsFrom: NamedNode
    writesTo: NamedNode
    writingType: NamedNode
    operationType: NamedNode
    status: NamedNode
    errorMessage: NamedNode
    command: NamedNode
    exitStatus: NamedNode
    peakMemory: NamedNode
    cpuTime: NamedNode
    parameter: NamedNode
    resource: NamedNode
    environment: NamedNode
    quality: NamedNode
    qualityMeasure: NamedNode
    TestResult: NamedNode
    testResult: NamedNode
    testedBy: NamedNode
    testName: NamedNode
    testKind: NamedNode
    testedColumn: NamedNode
    outcome: NamedNode
    severity: NamedNode
    expected: NamedNode
    actual: NamedNode
    testMessage: NamedNode
    trust: NamedNode

    # ontology/processes.ttl
    OperationType: NamedNode
    Step: NamedNode
    Operator: NamedNode
    step: NamedNode
    operator: NamedNode
    input: NamedNode
    output: NamedNode
    inputName: NamedNode
    outputName: NamedNode
    argument: NamedNode
    appliesTo: NamedNode
    expression: NamedNode
    sql: NamedNode
    unknownLineage: NamedNode
    columnsTracedBy: NamedNode
    Flow: NamedNode
    flow: NamedNode
    sourceCode: NamedNode
    codeLocation: NamedNode
    codeRevision: NamedNode
    codeLanguage: NamedNode
    FL: NamedNode
    FMT: NamedNode
    AGGR: NamedNode
    CALC: NamedNode
    CNSLD: NamedNode
    MERGE: NamedNode
    JOIN: NamedNode

    # ontology/workflows.ttl
    workflowType: NamedNode
    provenanceType: NamedNode
    worker: NamedNode
    processId: NamedNode
    port: NamedNode
    program: NamedNode
    parameterSet: NamedNode
    namespace: NamedNode
    metadataTerm: NamedNode
    transferTo: NamedNode

    # ontology/catalogs.ttl
    Catalog: NamedNode
    DataCollection: NamedNode
    DataUnit: NamedNode
    FacetRequirement: NamedNode
    catalog: NamedNode
    directory: NamedNode
    public: NamedNode
    requires: NamedNode
    inheritsFrom: NamedNode
    facetInForce: NamedNode
    missingFacet: NamedNode
    partitionKey: NamedNode
    folder: NamedNode
    filePattern: NamedNode
    groupedBecause: NamedNode
    columnSummary: NamedNode
    newestColumns: NamedNode
    fileLayout: NamedNode
    foldedInto: NamedNode
    loader: NamedNode
    expires: NamedNode

    # ontology/anomalies.ttl
    anomaly: NamedNode
    openAnomaly: NamedNode
    anomalyScore: NamedNode
    expectedMinimum: NamedNode
    expectedMaximum: NamedNode
    dataDate: NamedNode
    columnName: NamedNode
    foundIn: NamedNode
    breaksReaders: NamedNode
    mended: NamedNode
    review: NamedNode
    sensitivity: NamedNode
    due: NamedNode
    crawlDelay: NamedNode
    firstArrived: NamedNode
    Timeliness: NamedNode
    Completeness: NamedNode
    Consistency: NamedNode
    LateMetric: NamedNode
    MissingMetric: NamedNode
    VolumeMetric: NamedNode
    DuplicateMetric: NamedNode
    NullsMetric: NamedNode
    ValuesMetric: NamedNode
    SchemaMetric: NamedNode

    # ontology/contracts.ttl
    contract: NamedNode
    contractRefers: NamedNode
    contractBroken: NamedNode
    brokenClause: NamedNode
    Tally: NamedNode
    tally: NamedNode
    tallyBasis: NamedNode
    tallyCount: NamedNode
    tallyFault: NamedNode

    # ontology/events.ttl
    about: NamedNode
    isHistory: NamedNode
    Commit: NamedNode
    Event: NamedNode
    Interaction: NamedNode
    eventType: NamedNode
    subject: NamedNode
    sequence: NamedNode
    commit: NamedNode
    action: NamedNode
    searchText: NamedNode
    lastCommit: NamedNode
    lastEvent: NamedNode
    lastExpiredEvent: NamedNode
    detail: NamedNode
    pending: NamedNode
    outranked: NamedNode
    rejected: NamedNode
    inferenceOff: NamedNode


class RDF(Namespace, iri="http://www.w3.org/1999/02/22-rdf-syntax-ns#"):
    type: NamedNode
    first: NamedNode
    rest: NamedNode
    Property: NamedNode


class RDFS(Namespace, iri="http://www.w3.org/2000/01/rdf-schema#"):
    seeAlso: NamedNode
    label: NamedNode
    comment: NamedNode
    subClassOf: NamedNode
    subPropertyOf: NamedNode
    isDefinedBy: NamedNode
    domain: NamedNode
    range: NamedNode
    Class: NamedNode


class OWL(Namespace, iri="http://www.w3.org/2002/07/owl#"):
    FunctionalProperty: NamedNode
    Class: NamedNode
    ObjectProperty: NamedNode
    DatatypeProperty: NamedNode
    AnnotationProperty: NamedNode
    NamedIndividual: NamedNode
    inverseOf: NamedNode
    unionOf: NamedNode
    versionInfo: NamedNode
    sameAs: NamedNode
    equivalentClass: NamedNode
    equivalentProperty: NamedNode
    members: NamedNode
    deprecated: NamedNode


class XSD(Namespace, iri="http://www.w3.org/2001/XMLSchema#"):
    string: NamedNode
    integer: NamedNode
    dateTime: NamedNode
    decimal: NamedNode


class PROV(Namespace, iri="http://www.w3.org/ns/prov#"):
    specializationOf: NamedNode
    invalidatedAtTime: NamedNode
    generatedAtTime: NamedNode
    atTime: NamedNode
    atLocation: NamedNode
    endedAtTime: NamedNode
    wasAssociatedWith: NamedNode
    Entity: NamedNode
    startedAtTime: NamedNode
    Activity: NamedNode
    used: NamedNode
    generated: NamedNode
    wasGeneratedBy: NamedNode
    wasDerivedFrom: NamedNode
    wasRevisionOf: NamedNode
    wasQuotedFrom: NamedNode
    hadPrimarySource: NamedNode
    wasInformedBy: NamedNode
    wasAttributedTo: NamedNode
    actedOnBehalfOf: NamedNode
    hadMember: NamedNode
    qualifiedUsage: NamedNode
    qualifiedGeneration: NamedNode
    qualifiedDerivation: NamedNode
    qualifiedRevision: NamedNode
    qualifiedQuotation: NamedNode
    qualifiedPrimarySource: NamedNode
    qualifiedCommunication: NamedNode
    qualifiedAssociation: NamedNode
    qualifiedAttribution: NamedNode
    Plan: NamedNode
    entity: NamedNode
    activity: NamedNode
    agent: NamedNode


class SPROV(Namespace, iri="https://raw.githubusercontent.com/KNMI/s-provenance/master/resources/s-prov.owl#"):
    WFExecution: NamedNode
    Invocation: NamedNode
    Component: NamedNode
    ComponentInstance: NamedNode
    ComponentParameters: NamedNode
    Change: NamedNode
    Implementation: NamedNode
    StateCollection: NamedNode
    Data: NamedNode
    DataGranule: NamedNode
    FlowDerivation: NamedNode
    StateDerivation: NamedNode
    workflowId: NamedNode
    workflowName: NamedNode
    mapping: NamedNode
    functionName: NamedNode
    invocationIndex: NamedNode
    format: NamedNode
    size: NamedNode
    source: NamedNode
    message: NamedNode
    stateLookupTerm: NamedNode
    toStateCollection: NamedNode
    provCluster: NamedNode
    qualifiedChange: NamedNode


class PROVONE(Namespace, iri="http://purl.dataone.org/provone/2015/01/15/ontology#"):
    Workflow: NamedNode
    Port: NamedNode
    Channel: NamedNode
    User: NamedNode
    hasSubProgram: NamedNode
    hasInPort: NamedNode
    hasOutPort: NamedNode
    connectsTo: NamedNode
    wasPartOf: NamedNode


class SKOS(Namespace, iri="http://www.w3.org/2004/02/skos/core#"):
    broader: NamedNode
    exactMatch: NamedNode
    prefLabel: NamedNode
    altLabel: NamedNode
    hiddenLabel: NamedNode
    Concept: NamedNode
    definition: NamedNode
    narrower: NamedNode


class DCT(Namespace, iri="http://purl.org/dc/terms/"):
    subject: NamedNode
    replaces: NamedNode
    title: NamedNode
    description: NamedNode
    modified: NamedNode
    created: NamedNode
    creator: NamedNode
    language: NamedNode
    identifier: NamedNode
    isPartOf: NamedNode
    license: NamedNode


class DCAT(Namespace, iri="http://www.w3.org/ns/dcat#"):
    previousVersion: NamedNode
    keyword: NamedNode
    theme: NamedNode
    Dataset: NamedNode
    DatasetSeries: NamedNode
    distribution: NamedNode
    downloadURL: NamedNode
    accessURL: NamedNode
    Catalog: NamedNode
    Distribution: NamedNode
    dataset: NamedNode
    version: NamedNode
    byteSize: NamedNode
    mediaType: NamedNode
    compressFormat: NamedNode


class DQV(Namespace, iri="http://www.w3.org/ns/dqv#"):
    QualityMeasurement: NamedNode
    hasQualityMeasurement: NamedNode
    computedOn: NamedNode
    isMeasurementOf: NamedNode
    value: NamedNode


class VOID(Namespace, iri="http://rdfs.org/ns/void#"):
    Dataset: NamedNode
    triples: NamedNode
    entities: NamedNode
    classes: NamedNode
    properties: NamedNode
    vocabulary: NamedNode
    classPartition: NamedNode
    propertyPartition: NamedNode
    class_: NamedNode
    property: NamedNode


class FUNCTIONS(Namespace, iri=KG.IRI):
    """Names our SPARQL functions, which are no terms of the ontology."""

    textScore: NamedNode
    valueAt: NamedNode
    countAt: NamedNode
    countOf: NamedNode
    binCount: NamedNode
    binStart: NamedNode
    binEnd: NamedNode
    mean: NamedNode
    deviation: NamedNode
    quartile: NamedNode
    quartilesEstimated: NamedNode
    locationIri: NamedNode


class SCHEMA(Namespace, iri="https://schema.org/"):
    Dataset: NamedNode
    name: NamedNode
    description: NamedNode
    keywords: NamedNode
    distribution: NamedNode
    contentUrl: NamedNode
    domainIncludes: NamedNode
    rangeIncludes: NamedNode
    supersededBy: NamedNode


PREFIXES = {
    "kg": KG.IRI,
    "rdf": RDF.IRI,
    "rdfs": RDFS.IRI,
    "owl": OWL.IRI,
    "xsd": XSD.IRI,
    "prov": PROV.IRI,
    "dct": DCT.IRI,
    "dcat": DCAT.IRI,
    "dqv": DQV.IRI,
    "void": VOID.IRI,
    "domain": "https://w3id.org/lake-kg/domain/",
    "sprov": SPROV.IRI,
    "provone": PROVONE.IRI,
    "skos": SKOS.IRI,
    "foaf": "http://xmlns.com/foaf/0.1/",
    "schema": SCHEMA.IRI,
    "dbo": "http://dbpedia.org/ontology/",
    "dbr": "http://dbpedia.org/resource/",
    "dbp": "http://dbpedia.org/property/",
    "dbc": "http://dbpedia.org/resource/Category:",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "vann": "http://purl.org/vocab/vann/",
    "sh": "http://www.w3.org/ns/shacl#",
}
"""Predeclared in every query, and used to shorten what is printed."""
