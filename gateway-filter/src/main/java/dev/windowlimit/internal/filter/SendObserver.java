package dev.windowlimit.internal.filter;

import io.netty.channel.Channel;
import io.netty.util.AttributeKey;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.config.BeanPostProcessor;
import reactor.netty.Connection;
import reactor.netty.http.client.HttpClient;
import reactor.netty.http.client.HttpClientInfos;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Tells each attempt when its request has been written, which is well before the reply. It sees to
 * the beans, since the gateway applies no customizer to an {@code HttpClient} of the application's.
 */
public final class SendObserver implements BeanPostProcessor {

  private static final Object ATTEMPTS = new Object();

  /** Marks a connection that is known to reach the provider, and not only a proxy. */
  private static final AttributeKey<Boolean> ANSWERED =
      AttributeKey.valueOf(SendObserver.class, "answered");

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    return bean instanceof HttpClient client ? observed(client) : bean;
  }

  /** Has the requests that are made in this context shown to one more attempt. */
  static Context with(Context context, Attempt attempt) {
    List<Attempt> attempts = new ArrayList<>(attemptsIn(context));
    attempts.add(attempt);
    return context.put(ATTEMPTS, attempts);
  }

  private static HttpClient observed(HttpClient client) {
    return client
        .doOnRequest((request, to) -> attemptsOf(request).forEach(each -> each.connected(to)))
        .doOnRequestError(
            (request, error) -> attemptsOf(request).forEach(Attempt::connectionFailed))
        .doAfterRequest((request, to) -> attemptsOf(request).forEach(each -> written(each, to)))
        .doOnResponse((reply, from) -> socketOf(from.channel()).attr(ANSWERED).set(true));
  }

  private static void written(Attempt attempt, Connection connection) {
    Channel channel = connection.channel();
    boolean proven = socketOf(channel).hasAttr(ANSWERED);
    if (isStream(channel)) {
      // A stream's frames are flushed only when its connection has done reading.
      channel.eventLoop().execute(() -> attempt.written(proven));
    } else {
      attempt.written(proven);
    }
  }

  /** An HTTP/2 stream has the connection as its parent. */
  private static boolean isStream(Channel channel) {
    return channel.parent() != null;
  }

  private static Channel socketOf(Channel channel) {
    return isStream(channel) ? channel.parent() : channel;
  }

  private static List<Attempt> attemptsOf(HttpClientInfos request) {
    return attemptsIn(request.currentContextView());
  }

  private static List<Attempt> attemptsIn(ContextView context) {
    return context.hasKey(ATTEMPTS) ? context.get(ATTEMPTS) : List.of();
  }
}
