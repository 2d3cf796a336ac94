import java.io.File;
import org.semanticweb.owlapi.apibinding.OWLManager;
import org.semanticweb.owlapi.profiles.OWL2DLProfile;

/** Prints what keeps an ontology out of OWL 2 DL, by the OWL API, a line each. */
class Profile {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            var ontology = OWLManager.createOWLOntologyManager().loadOntologyFromOntologyDocument(new File(file));
            for (var violation : new OWL2DLProfile().checkOntology(ontology).getViolations()) {
                System.out.println(file + ": " + violation);
            }
        }
    }
}
