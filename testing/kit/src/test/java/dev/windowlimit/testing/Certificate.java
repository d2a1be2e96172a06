package dev.windowlimit.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Base64;

/** A self-signed certificate for the loopback address and its key, as PEM files. */
public record Certificate(Path pem, Path key) {
  private static final String ALIAS = "loopback";
  private static final String PASSWORD = "throwaway";

  /** Makes a new one in the folder, with the JDK's keytool. */
  public static Certificate create(Path folder) {
    Path store = folder.resolve("loopback.p12");
    ChildProcess.run(
        JavaProcess.tool("keytool"),
        "-genkeypair",
        "-keyalg",
        "EC",
        "-alias",
        ALIAS,
        "-dname",
        "CN=localhost",
        "-ext",
        "san=dns:localhost,ip:" + Loopback.HOST,
        "-keystore",
        store.toString(),
        "-storepass",
        PASSWORD);
    try {
      KeyStore keys = KeyStore.getInstance(store.toFile(), PASSWORD.toCharArray());
      byte[] certificate = keys.getCertificate(ALIAS).getEncoded();
      byte[] key = keys.getKey(ALIAS, PASSWORD.toCharArray()).getEncoded();
      return new Certificate(
          write(folder.resolve("loopback.crt"), "CERTIFICATE", certificate),
          write(folder.resolve("loopback.key"), "PRIVATE KEY", key));
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("Cannot export the certificate", e);
    }
  }

  private static Path write(Path file, String label, byte[] content) throws IOException {
    String text = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content);
    return Files.writeString(
        file, "-----BEGIN " + label + "-----\n" + text + "\n-----END " + label + "-----\n");
  }
}
