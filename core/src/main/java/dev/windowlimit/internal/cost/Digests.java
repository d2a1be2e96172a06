package dev.windowlimit.internal.cost;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Turns {@code per} values into the ends of keys, from which they cannot be read back. */
public final class Digests {

  private static final String ALGORITHM = "HmacSHA256";

  /** 96 bits: two of a billion recipients share a window with a chance below one in 10^11. */
  private static final int BYTES = 12;

  @SuppressWarnings("ThreadLocalUsage") // Each instance has its own key, and there is one.
  private final ThreadLocal<Mac> macs;

  public Digests(String secret) {
    SecretKeySpec key = new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM);
    macs = ThreadLocal.withInitial(() -> macFor(key));
    // The first use reads the JDK's security files, which an event loop must not do.
    macFor(key);
  }

  String of(List<String> values) {
    Mac mac = macs.get();
    for (String value : values) {
      // The length keeps ["ab", "c"] apart from ["a", "bc"].
      byte[] bytes = value.getBytes(UTF_8);
      mac.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      mac.update(bytes);
    }
    return Base64.getUrlEncoder().encodeToString(Arrays.copyOf(mac.doFinal(), BYTES));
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
