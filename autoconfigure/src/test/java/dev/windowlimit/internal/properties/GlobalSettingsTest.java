package dev.windowlimit.internal.properties;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GlobalSettingsTest {

  @ParameterizedTest
  @CsvSource({", 2, 256, 64", ", 2, 4096, 128", ", 100, 256, 100", "200MB, 2, 256, 200"})
  void maxQueuedBytesFitsTheHeapUnlessItIsSet(String set, long body, long heap, long megabytes) {
    var written = new WindowLimitProperties("", "", null, "", "", "", set, "", Map.of());

    assertThat(GlobalSettings.maxQueuedBytes(written, body << 20, heap << 20))
        .isEqualTo(megabytes << 20);
  }
}
