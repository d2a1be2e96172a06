package dev.windowlimit.testing;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.RecvByteBufAllocator.DelegatingHandle;
import io.netty.channel.RecvByteBufAllocator.ExtendedHandle;
import io.netty.channel.unix.IntegerUnixChannelOption;
import io.netty.channel.unix.UnixChannel;
import io.netty.util.AttributeKey;
import io.netty.util.UncheckedBooleanSupplier;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import org.springframework.util.ClassUtils;

/**
 * Asks Linux when it received the bytes that Netty reads. Netty drops the kernel's stamps, so this
 * peeks at the socket just before each read. {@code TCP_INFO} would need no native call, but it
 * counts in timer ticks of up to 10 ms, which is the limiter's whole margin.
 */
final class KernelTimes {
  /** The last byte read from a connection came in this span of {@link System#nanoTime()}. */
  record Span(long earliestNanos, long latestNanos) {}

  private static final AttributeKey<Span> LAST = AttributeKey.valueOf(KernelTimes.class, "last");
  private static final int SOL_SOCKET = 1;
  private static final int SO_TIMESTAMPNS = 35;

  // The benchmarks use the kit without JNA.
  private static final boolean POSSIBLE =
      System.getProperty("os.name").equals("Linux")
          && System.getProperty("os.arch").matches("amd64|aarch64")
          && ClassUtils.isPresent("com.sun.jna.Native", null);

  private KernelTimes() {}

  /** Turns stamps on for all that a listener will accept, and says whether it could. */
  static boolean enable(Channel listener) {
    return POSSIBLE
        && listener instanceof UnixChannel
        && listener
            .config()
            .setOption(
                new IntegerUnixChannelOption("SO_TIMESTAMPNS", SOL_SOCKET, SO_TIMESTAMPNS), 1);
  }

  /** Times the reads of a new connection, whenever that is wanted. */
  static void watch(Channel connection, BooleanSupplier wanted) {
    RecvByteBufAllocator usual = connection.config().getRecvByteBufAllocator();
    connection
        .config()
        .setRecvByteBufAllocator(
            () -> new Reads((ExtendedHandle) usual.newHandle(), connection, wanted));
  }

  /** When the last byte read from the connection came, or null if that is not known. */
  static Span last(Channel connection) {
    return connection.attr(LAST).get();
  }

  /** Netty asks this for a buffer before each read, and tells it afterwards what it got. */
  @SuppressWarnings("deprecation") // Netty has no other hook before a read.
  private static final class Reads extends DelegatingHandle implements ExtendedHandle {
    private final Channel connection;
    private final BooleanSupplier wanted;
    private long peekedAtNanos;
    private Unread unread;

    Reads(ExtendedHandle usual, Channel connection, BooleanSupplier wanted) {
      super(usual);
      this.connection = connection;
      this.wanted = wanted;
    }

    @Override
    public ByteBuf allocate(ByteBufAllocator allocator) {
      ByteBuf buffer = super.allocate(allocator);
      peekedAtNanos = System.nanoTime();
      int socket = ((UnixChannel) connection).fd().intValue();
      unread = wanted.getAsBoolean() ? Libc.peek(socket, buffer.writableBytes()) : null;
      return buffer;
    }

    @Override
    public void lastBytesRead(int bytes) {
      super.lastBytesRead(bytes);
      if (bytes > 0) {
        connection.attr(LAST).set(unread == null ? null : spanOf(bytes));
      }
    }

    private Span spanOf(int bytes) {
      // What the peek did not see came after it.
      return bytes > unread.bytes ? new Span(peekedAtNanos, System.nanoTime()) : unread.came;
    }

    @Override
    public boolean continueReading(UncheckedBooleanSupplier maybeMore) {
      return ((ExtendedHandle) delegate()).continueReading(maybeMore);
    }
  }

  /** The bytes in a socket, and when the last of them came if they have a stamp. */
  private record Unread(long bytes, Span came) {}

  private static final class Libc {
    /** MSG_PEEK, MSG_TRUNC and MSG_DONTWAIT: leave the bytes, copy none and do not block. */
    private static final int ONLY_LOOK = 0x2 | 0x20 | 0x40;

    // One block holds a msghdr, its iovec, and a cmsghdr with a timespec. These are their offsets.
    private static final int MSG_IOV = 16;
    private static final int MSG_IOVLEN = 24;
    private static final int MSG_CONTROL = 32;
    private static final int MSG_CONTROLLEN = 40;
    private static final int IOVEC = 56;
    private static final int IOV_LEN = IOVEC + 8;
    private static final int CMSGHDR = 72;
    private static final int CMSG_TYPE = CMSGHDR + 12;
    private static final int TV_SEC = CMSGHDR + 16;
    private static final int TV_NSEC = CMSGHDR + 24;
    private static final int SIZE = CMSGHDR + 32;

    private static final ThreadLocal<Memory> BLOCK =
        ThreadLocal.withInitial(() -> new Memory(SIZE));

    static {
      Native.register("c");
    }

    private static native long recvmsg(int socket, Pointer message, int flags);

    static Unread peek(int socket, int atMost) {
      Memory block = BLOCK.get();
      long address = Pointer.nativeValue(block);
      block.clear();
      block.setLong(MSG_IOV, address + IOVEC);
      block.setLong(MSG_IOVLEN, 1);
      block.setLong(IOV_LEN, atMost);
      block.setLong(MSG_CONTROL, address + CMSGHDR);
      block.setLong(MSG_CONTROLLEN, SIZE - CMSGHDR);
      long bytes = recvmsg(socket, block, ONLY_LOOK);
      if (block.getInt(CMSG_TYPE) != SO_TIMESTAMPNS) {
        return new Unread(bytes, null);
      }
      // The stamp is by the wall clock, and the thread can be paused between reading two clocks.
      long before = System.nanoTime();
      Instant now = Instant.now();
      long after = System.nanoTime();
      long age =
          (now.getEpochSecond() - block.getLong(TV_SEC)) * 1_000_000_000L
              + (now.getNano() - block.getLong(TV_NSEC));
      return new Unread(bytes, new Span(before - age, after - age));
    }
  }
}
