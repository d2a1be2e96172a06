package dev.windowlimit.internal.actuate;

import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.context.config.ConfigDataException;
import org.springframework.boot.context.properties.bind.BindException;

/**
 * Says why Spring could not read the configuration. Most exceptions quote what they failed on,
 * which may be a secret, so only places, names and types are passed on.
 */
final class ReadFailure {

  private static final int MAX_CAUSES = 20;

  /** Read from the text, since an application may do without the YAML library. */
  private static final Pattern YAML_PLACE =
      Pattern.compile("^ in .*, (line \\d+, column \\d+):$", Pattern.MULTILINE);

  private static final Pattern URL_SECRETS = Pattern.compile("(?<=//)\\S*@|\\?[^\\s']*");

  private ReadFailure() {}

  static String describe(Throwable failure) {
    List<Throwable> causes =
        Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSES).toList();
    String types =
        causes.stream()
            .map(cause -> cause.getClass().getSimpleName())
            .distinct()
            .collect(Collectors.joining(", from "));
    for (Throwable cause : causes) {
      String message = String.valueOf(cause.getMessage());
      if (cause.getClass().getName().startsWith("org.yaml.snakeyaml.")) {
        return "The configuration is not valid YAML%s (%s).".formatted(places(message), types);
      }
      if (cause instanceof BindException bind) {
        return "%s has a value that does not fit it (%s).".formatted(bind.getName(), types);
      }
      if (cause instanceof ConfigDataException) {
        // These name a location or a key, and no value.
        return URL_SECRETS.matcher(message).replaceAll("") + ".";
      }
    }
    return "The configuration could not be read or applied (" + types + ").";
  }

  /** Where the broken part begins, and where that was noticed. */
  private static String places(String message) {
    return YAML_PLACE
        .matcher(message)
        .results()
        .map(place -> " at " + place.group(1))
        .distinct()
        .collect(Collectors.joining(" and"));
  }
}
