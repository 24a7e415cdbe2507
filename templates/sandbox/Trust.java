import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** usage: java Trust.java PEM STORE. Writes Java's own authorities, and those of the PEM file, to a trust store. */
class Trust {
  public static void main(String[] arguments) throws Exception {
    var own = KeyStore.getInstance(new java.io.File(System.getProperty("java.home"), "lib/security/cacerts"), (char[]) null);
    var store = KeyStore.getInstance("JKS");
    store.load(null, null);
    for (var alias : java.util.Collections.list(own.aliases())) {
      store.setCertificateEntry(alias, own.getCertificate(alias));
    }
    try (var pem = new FileInputStream(arguments[0]); var out = new FileOutputStream(arguments[1])) {
      for (var certificate : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
        store.setCertificateEntry("system-" + store.size(), certificate);
      }
      store.store(out, new char[0]);
    }
  }
}
