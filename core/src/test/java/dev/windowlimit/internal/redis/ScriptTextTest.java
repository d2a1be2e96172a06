package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.policy.Rate;
import io.lettuce.core.cluster.SlotHash;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What proxies that inspect scripts, and Cluster, demand. */
class ScriptTextTest {

  @Test
  void everyCallNamesItsCommandAndItsKeyInPlace() {
    List<String> calls =
        Pattern.compile("redis\\.p?call.*")
            .matcher(new String(Script.WINDOW.text(), ISO_8859_1))
            .results()
            .map(MatchResult::group)
            .toList();
    assertThat(calls)
        .isNotEmpty()
        .allMatch(call -> call.matches("redis\\.p?call\\(('TIME'|'INFO'|'[A-Z]+', KEYS\\[).*"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"sms", "}{", "{a} b", "短信"})
  void aChannelsKeysShareASlotWhateverItsRouteIsCalled(String routeId) {
    Channel channel = Channel.ofRoute(routeId, Rate.parse("1/s"));
    Limit limit = channel.limits().get(0);
    Keys keys = new Keys("prefix", channel, false);
    List<String> names = List.of(keys.state(), keys.log(limit), keys.perPrefix(limit) + "digest");

    assertThat(names).allMatch(name -> name.startsWith("prefix:v1:"));
    assertThat(names.stream().map(SlotHash::getSlot).distinct()).hasSize(1);
  }
}
