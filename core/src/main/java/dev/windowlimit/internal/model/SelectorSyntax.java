package dev.windowlimit.internal.model;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** Parses selectors, and refuses the slips that would otherwise match nothing in any request. */
public final class SelectorSyntax {

  private static final String KINDS =
      "write header:NAME, query:NAME, form:NAME, path:VARIABLE, json:PATH, ip, principal, route or"
          + " bean:NAME";

  private static final Pattern HEADER_NAME = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
  private static final Pattern SECOND_SELECTOR =
      Pattern.compile("(?i)[,;\\s](?:header|query|form|path|json|bean):");
  private static final Pattern OTHER_PATH_LANGUAGE = Pattern.compile("^\\$(?:\\.|$)|^/|[\\[\\]]");

  private SelectorSyntax() {}

  /** Throws an {@code IllegalArgumentException} with the cause and the remedy. */
  public static Selector parse(String written) {
    String text = written.strip();
    if (SECOND_SELECTOR.matcher(text).find()) {
      throw mistake(text, "it holds several selectors; write them as a list");
    }
    if (text.contains("${")) {
      throw mistake(text, "it has a placeholder with no value; set the property that it names");
    }
    int colon = text.indexOf(':');
    String kind = (colon < 0 ? text : text.substring(0, colon)).strip().toLowerCase(Locale.ROOT);
    String name = colon < 0 ? "" : text.substring(colon + 1).strip();
    return switch (kind) {
      case "header" -> header(text, required(text, kind, name));
      case "query" -> new Selector.Query(required(text, kind, name));
      case "form" -> new Selector.Form(required(text, kind, name));
      case "path" -> path(text, required(text, kind, name));
      case "json" -> json(text, required(text, kind, name));
      case "bean" -> new Selector.Bean(required(text, kind, name));
      case "ip" -> nameless(text, name, new Selector.Ip());
      case "principal" -> nameless(text, name, new Selector.Principal());
      case "route" -> nameless(text, name, new Selector.Route());
      default -> throw mistake(text, "it starts with no known kind; " + KINDS);
    };
  }

  private static String required(String text, String kind, String name) {
    if (name.isEmpty()) {
      throw mistake(text, "it names nothing; add a name, as in " + kind + ":to");
    }
    return name;
  }

  private static Selector nameless(String text, String name, Selector selector) {
    if (!name.isEmpty()) {
      throw mistake(text, selector + " takes no name; write just " + selector);
    }
    return selector;
  }

  private static Selector header(String text, String name) {
    if (!HEADER_NAME.matcher(name).matches()) {
      throw mistake(text, "no header can have that name; use letters, digits and hyphens");
    }
    return new Selector.Header(name.toLowerCase(Locale.ROOT));
  }

  private static Selector path(String text, String name) {
    if (name.contains("{") || name.contains("/")) {
      throw mistake(text, "it takes a variable's name; for Path=/sms/{to} write path:to");
    }
    return new Selector.Path(name);
  }

  private static Selector json(String text, String path) {
    if (OTHER_PATH_LANGUAGE.matcher(path).find()) {
      throw mistake(
          text,
          "a JSON path is keys joined by dots, and looks through arrays by itself; leave out $, /"
              + " and brackets, as in json:messages.to");
    }
    List<String> keys = Arrays.stream(path.split("\\.", -1)).map(String::strip).toList();
    if (keys.contains("")) {
      throw mistake(text, "its path has an empty key; put one dot between keys");
    }
    if (keys.stream().anyMatch(key -> key.contains(Selector.Json.ANY) && key.length() > 1)) {
      throw mistake(text, "* stands for a whole key; write it alone, as in json:pushlist.*.target");
    }
    return new Selector.Json(keys);
  }

  private static IllegalArgumentException mistake(String text, String causeAndRemedy) {
    return new IllegalArgumentException("'" + text + "' is not a selector: " + causeAndRemedy);
  }
}
