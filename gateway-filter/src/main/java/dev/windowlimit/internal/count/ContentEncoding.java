package dev.windowlimit.internal.count;

import dev.windowlimit.policy.Refusal.Reason;
import dev.windowlimit.policy.RefusedException;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.zip.GZIPInputStream;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import java.util.zip.ZipException;
import org.brotli.dec.BrotliInputStream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** The codings that a request's or a reply's {@code Content-Encoding} may name. */
enum ContentEncoding {
  NONE("identity"),
  GZIP("gzip"),
  DEFLATE("deflate"),
  BROTLI("br");

  private static final int BUFFER_SIZE = 8192;

  private final String token;

  ContentEncoding(String token) {
    this.token = token;
  }

  /** Throws {@link RefusedException} for an unknown coding, or for one on top of another. */
  static ContentEncoding of(@Nullable String header) {
    ContentEncoding found = NONE;
    for (String token : StringUtils.tokenizeToStringArray(header, ",")) {
      ContentEncoding coding = named(token);
      if (coding != NONE) {
        if (found != NONE) {
          throw unreadable();
        }
        found = coding;
      }
    }
    return found;
  }

  private static ContentEncoding named(String token) {
    return switch (token.toLowerCase(Locale.ROOT)) {
      case "gzip", "x-gzip" -> GZIP;
      case "deflate" -> DEFLATE;
      case "br" -> BROTLI;
      // Apache HttpClient users often put the charset here, and servers let it pass.
      case "identity", "utf-8", "utf8" -> NONE;
      default -> throw unreadable();
    };
  }

  private static RefusedException unreadable() {
    return new RefusedException(
        Reason.INVALID,
        "The body's Content-Encoding cannot be read. Send one of gzip, deflate and br, or none.");
  }

  /** Hands on the decoded bytes as they come, then throws if they break off or pass the limit. */
  void decode(List<byte[]> body, int maxSize, Consumer<byte[]> decoded) {
    long size = 0;
    try (InputStream in = open(new Chunks(body), maxSize)) {
      byte[] buffer = new byte[BUFFER_SIZE];
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        size += count;
        if (size > maxSize) {
          break;
        }
        decoded.accept(Arrays.copyOf(buffer, count));
      }
    } catch (IOException | RuntimeException broken) {
      // However a decoder reports damage, the fault is the sender's.
      throw new RefusedException(
          Reason.INVALID,
          "The body is not whole, valid " + token + ", though its Content-Encoding says so.");
    }
    if (size > maxSize) {
      throw new RefusedException(
          Reason.TOO_LARGE, "The body inflates to more than max-body-size, " + maxSize + " bytes.");
    }
  }

  private InputStream open(InputStream in, int maxSize) throws IOException {
    return switch (this) {
      case NONE -> in;
      case GZIP -> new Members(in);
      case DEFLATE -> deflate(new PushbackInputStream(in, 2));
      case BROTLI -> brotli(new PushbackInputStream(in), maxSize);
    };
  }

  /**
   * The name covers two formats: with zlib's header, and raw, as .NET sends it. Netty's decoder
   * takes both, but in 4.1 it loses the end of some raw streams.
   */
  private static InputStream deflate(PushbackInputStream in) throws IOException {
    short header = new DataInputStream(in).readShort();
    in.unread(new byte[] {(byte) (header >> 8), (byte) header});
    boolean zlib = (header & 0x8F00) == 0x0800 && header % 31 == 0;
    return new InflaterInputStream(in, new Inflater(!zlib), BUFFER_SIZE) {
      @Override
      public void close() {
        inf.end();
      }
    };
  }

  /**
   * The decoder fills its whole window, of up to 16 MB, before it yields a byte. A window that
   * holds {@code maxSize} bytes decodes those the same, so a larger one is declared down to that.
   */
  private static InputStream brotli(PushbackInputStream in, int maxSize) throws IOException {
    int first = new DataInputStream(in).readUnsignedByte();
    // RFC 7932, 9.1: a set bit, then three bits for an n above 0, mean 2^(17 + n) - 16 bytes.
    int enough = Math.max(1, Long.SIZE - Long.numberOfLeadingZeros(maxSize + 16L) - 17);
    boolean tooWide = (first & 1) == 1 && ((first >> 1) & 7) > enough;
    in.unread(tooWide ? (first & 0xF1) | (enough << 1) : first);
    return new BrotliInputStream(in);
  }

  /** The JDK recurses for each empty gzip member, so a long run of them would burst the stack. */
  private static final class Members extends GZIPInputStream {

    private static final int MOST_EMPTY_IN_A_ROW = 100;

    private int depth;

    Members(InputStream in) throws IOException {
      super(in, BUFFER_SIZE);
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
      if (++depth > MOST_EMPTY_IN_A_ROW) {
        throw new ZipException("Too many empty members");
      }
      int count = super.read(target, offset, length);
      depth--;
      return count;
    }
  }
}
