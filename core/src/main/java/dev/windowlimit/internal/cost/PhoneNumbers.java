package dev.windowlimit.internal.cost;

import com.google.i18n.phonenumbers.NumberParseException;
import com.google.i18n.phonenumbers.PhoneNumberUtil;
import com.google.i18n.phonenumbers.Phonemetadata.PhoneMetadata;
import com.google.i18n.phonenumbers.metadata.DefaultMetadataDependenciesProvider;
import java.util.Optional;
import java.util.regex.Pattern;

/** Gives all spellings of a phone number the same one. */
public final class PhoneNumbers {

  private static final PhoneNumberUtil LIBRARY = loadAllRegions();

  private static final Pattern PLAIN_DIGITS = Pattern.compile("\\+?[0-9]{7,15}");

  private final String region;
  private final String countryPrefix;

  // What the library would take off the front of a national number, with no plus and after one.
  private final Pattern dialledPrefix;
  private final Pattern prefixAfterCountry;

  public PhoneNumbers(String region) {
    this.region = region;
    PhoneMetadata own = metadataOf(region);
    int country = own.getCountryCode();
    this.countryPrefix = "+" + country;
    this.dialledPrefix =
        Pattern.compile(country + "|" + own.getInternationalPrefix() + "|" + nationalPrefix(own));
    this.prefixAfterCountry =
        Pattern.compile(nationalPrefix(metadataOf(LIBRARY.getRegionCodeForCountryCode(country))));
  }

  private static PhoneMetadata metadataOf(String region) {
    return DefaultMetadataDependenciesProvider.getInstance()
        .getPhoneNumberMetadataSource()
        .getMetadataForRegion(region);
  }

  private static String nationalPrefix(PhoneMetadata region) {
    String pattern = region.getNationalPrefixForParsing();
    return pattern.isEmpty() ? "(?!)" : pattern;
  }

  public static boolean isRegion(String code) {
    return LIBRARY.getSupportedRegions().contains(code);
  }

  /** The number in E.164, if the text is one. It need not be in use. */
  public Optional<String> canonical(String text) {
    // The library takes many times as long, and leaves most of a campaign's numbers as they are.
    if (PLAIN_DIGITS.matcher(text).matches()) {
      if (text.charAt(0) != '+' && !dialledPrefix.matcher(text).lookingAt()) {
        return Optional.of(countryPrefix.concat(text));
      }
      if (text.startsWith(countryPrefix)
          && !prefixAfterCountry.matcher(text.substring(countryPrefix.length())).lookingAt()) {
        return Optional.of(text);
      }
    }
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
