"""Runs HermiT on N-Triples from standard input, and prints the result as JSON. It is a program of its own."""

import json
import sys
from io import BytesIO


def check_consistency(triples: bytes) -> dict[str, object]:
    import owlready2

    world = owlready2.World()
    world.get_ontology("https://w3id.org/lake-kg").load(only_local=True, fileobj=BytesIO(triples), format="ntriples")
    try:
        owlready2.sync_reasoner_hermit(world, debug=0, ignore_unsupported_datatypes=True)
    except owlready2.OwlReadyInconsistentOntologyError:
        return {"inconsistent": True}
    except owlready2.OwlReadyJavaError as error:
        return {"error": " ".join(str(error).splitlines()[1:2])[:300]}
    return {
        "unsatisfiable": sorted(found.iri for found in world.inconsistent_classes() if found is not owlready2.Nothing)
    }


if __name__ == "__main__":
    print(json.dumps(check_consistency(sys.stdin.buffer.read())))
