package dev.windowlimit.internal.cost;

import com.google.i18n.phonenumbers.NumberParseException;
import com.google.i18n.phonenumbers.PhoneNumberUtil;
import java.util.Optional;

/** Gives all spellings of a phone number the same one. */
public final class PhoneNumbers {

  private static final PhoneNumberUtil LIBRARY = loadAllRegions();

  private final String region;

  public PhoneNumbers(String region) {
    this.region = region;
  }

  public static boolean isRegion(String code) {
    return LIBRARY.getSupportedRegions().contains(code);
  }

  /** The number in E.164, if the text is one. It need not be in use. */
  public Optional<String> canonical(String text) {
    try {
      return Optional.of(
          LIBRARY.format(LIBRARY.parse(text, region), PhoneNumberUtil.PhoneNumberFormat.E164));
    } catch (NumberParseException e) {
      return Optional.empty();
    }
  }

  // The library reads a region's file when it first meets it, which would be on an event loop.
  private static PhoneNumberUtil loadAllRegions() {
    PhoneNumberUtil library = PhoneNumberUtil.getInstance();
    library.getSupportedRegions().forEach(library::getSupportedTypesForRegion);
    library
        .getSupportedGlobalNetworkCallingCodes()
        .forEach(library::getSupportedTypesForNonGeoEntity);
    return library;
  }
}
