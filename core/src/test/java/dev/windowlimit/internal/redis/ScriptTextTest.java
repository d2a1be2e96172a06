package dev.windowlimit.internal.redis;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.windowlimit.internal.model.Channel;
import dev.windowlimit.internal.model.History;
import dev.windowlimit.internal.model.Keys;
import dev.windowlimit.internal.model.Limit;
import dev.windowlimit.internal.model.Store;
import dev.windowlimit.policy.Rate;
import dev.windowlimit.testing.ChildProcess;
import io.lettuce.core.cluster.SlotHash;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What luacheck, proxies that inspect scripts, and Cluster demand. */
class ScriptTextTest {

  static List<Named<Script>> scripts() {
    return List.of(
        Named.of("window", Script.WINDOW),
        Named.of("sweep", Script.SWEEP),
        Named.of("channels", Script.CHANNELS));
  }

  @ParameterizedTest
  @MethodSource("scripts")
  void everyCallNamesItsCommandAndItsKeyInPlace(Script script) {
    List<String> calls =
        Pattern.compile("redis\\.p?call.*")
            .matcher(new String(script.text, ISO_8859_1))
            .results()
            .map(MatchResult::group)
            .toList();
    assertThat(calls)
        .isNotEmpty()
        .allMatch(call -> call.matches("redis\\.p?call\\(('TIME'|'INFO'|'[A-Z]+', KEYS\\[).*"));
  }

  @ParameterizedTest
  @MethodSource("scripts")
  void theScriptsAreAscii(Script script) {
    assertThat(new String(script.text, ISO_8859_1)).matches("\\p{ASCII}+");
  }

  /** The joined text is checked, so that a name is followed from one part to another. */
  @ParameterizedTest
  @MethodSource("scripts")
  void luacheckFindsNothing(Script script) throws IOException {
    assertThat(luacheck(script.text)).contains("0 warnings / 0 errors");
  }

  @Test
  void luacheckFailsOnUnusedAndUndefinedNames() {
    assertThatThrownBy(() -> luacheck("local idle = 1 return missing".getBytes(ISO_8859_1)))
        .hasMessageContainingAll("unused variable 'idle'", "undefined variable 'missing'");
  }

  /** Leaves the text in the build's folder, where the line of a warning can be looked up. */
  private static String luacheck(byte[] text) throws IOException {
    Path file = Files.write(Files.createTempFile(Path.of("target"), "linted-", ".lua"), text);
    String options =
        "--no-config --no-color --std lua51 --max-line-length 110"
            + " --read-globals redis struct KEYS ARGV";
    return ChildProcess.run(("luacheck " + file + " " + options).split(" ", -1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"sms", "}{", "{a} b", "短信"})
  void aChannelsKeysShareASlotWhateverItsRouteIsCalled(String routeId) {
    Channel channel = Channel.ofRoute(routeId, Rate.parse("1/s"));
    Limit limit = channel.limits().get(0);
    Keys keys = new Keys("prefix", channel, false);
    Store store = Store.of(limit);
    List<String> names =
        List.of(
            keys.state(),
            keys.log(limit),
            keys.stores(),
            keys.shard(store, 1, 7),
            keys.ofFirstRelease(limit, new History(store, 1, 2)));

    assertThat(names).allMatch(name -> name.matches("prefix:v[12]:.*"));
    assertThat(names.stream().map(SlotHash::getSlot).distinct()).hasSize(1);
  }
}
