package dev.windowlimit.internal.cost;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Store;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Turns {@code per} values into the names of histories, from which they cannot be read back. */
public final class Digests {

  private static final String ALGORITHM = "HmacSHA256";

  @SuppressWarnings("ThreadLocalUsage") // Each instance has its own key, and there is one.
  private final ThreadLocal<Mac> macs;

  public Digests(String secret) {
    SecretKeySpec key = new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM);
    macs = ThreadLocal.withInitial(() -> macFor(key));
    // The first use reads the JDK's security files, which an event loop must not do.
    macFor(key);
  }

  /** A store goes by 72 bits: two of ten million recipients share them with a chance of 10^-8. */
  History of(Store store, List<String> values) {
    ByteBuffer digest = digest(values);
    return new History(store, digest.getLong(), digest.getInt());
  }

  /** What gateways call a caller among themselves. */
  public long idOf(String caller) {
    return digest(List.of(caller)).getLong();
  }

  private ByteBuffer digest(List<String> values) {
    Mac mac = macs.get();
    for (String value : values) {
      // The length keeps ["ab", "c"] apart from ["a", "bc"].
      byte[] bytes = value.getBytes(UTF_8);
      mac.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      mac.update(bytes);
    }
    return ByteBuffer.wrap(mac.doFinal());
  }

  private static Mac macFor(SecretKeySpec key) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      return mac;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(ALGORITHM + " is not available", e);
    }
  }
}
