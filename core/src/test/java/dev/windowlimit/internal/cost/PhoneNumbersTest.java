package dev.windowlimit.internal.cost;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.i18n.phonenumbers.NumberParseException;
import com.google.i18n.phonenumbers.PhoneNumberUtil;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class PhoneNumbersTest {

  private static final PhoneNumberUtil LIBRARY = PhoneNumberUtil.getInstance();

  @Test
  void plainDigitsAreSpeltAsTheLibraryWouldInEveryRegion() {
    Random random = new Random(3);
    for (String region : new TreeSet<>(LIBRARY.getSupportedRegions())) {
      PhoneNumbers phones = new PhoneNumbers(region);
      String country = "" + LIBRARY.getCountryCodeForRegion(region);
      String example = LIBRARY.getNationalSignificantNumber(LIBRARY.getExampleNumber(region));
      for (String start :
          List.of(
              "",
              "0",
              "1",
              "8",
              "00",
              "011",
              "17951",
              country,
              "+",
              "+" + country,
              "+" + country + "0",
              "+" + country + "1")) {
        for (int i = 0; i < 15; i++) {
          String digits =
              random
                  .ints(random.nextInt(3, 15), 0, 10)
                  .mapToObj(Integer::toString)
                  .collect(Collectors.joining());
          String text = start + (i == 0 ? example : digits);
          assertThat(phones.canonical(text))
              .as("%s in %s", text, region)
              .isEqualTo(parsed(text, region));
        }
      }
    }
  }

  private static Optional<String> parsed(String text, String region) {
    try {
      return Optional.of(
          LIBRARY.format(LIBRARY.parse(text, region), PhoneNumberUtil.PhoneNumberFormat.E164));
    } catch (NumberParseException _) {
      return Optional.empty();
    }
  }
}
