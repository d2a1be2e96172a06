package dev.windowlimit.internal.properties;

import static dev.windowlimit.internal.properties.WindowLimitProperties.PREFIX;

import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.properties.WindowLimitProperties.OverrideProperties;
import java.lang.reflect.RecordComponent;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.ResolvableType;
import org.springframework.core.convert.ConverterNotFoundException;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Binds {@link WindowLimitProperties}, after holding every key against the records' shape.
 *
 * <p>It reads the keys as they were written, since Spring has changed them by the time it binds: it
 * drops characters from names, and merges names that differ only in dashes. Environment variables
 * are not checked, because one such as WINDOW_LIMIT_SECRET need not be meant as a setting.
 */
final class StrictBinder {

  private static final Pattern ELEMENT = Pattern.compile("\\[([^\\]]*)]|[^.\\[]+");
  private static final Pattern NAME = Pattern.compile("[a-z][a-z0-9-]*");
  private static final Section TOP = new Section("");

  /** The paths of the channels and limits seen so far, by what Spring makes of them. */
  private final Map<String, String> paths = new HashMap<>();

  private StrictBinder() {}

  static WindowLimitProperties bind(Environment environment) {
    StrictBinder keys = new StrictBinder();
    for (ConfigurationPropertySource each : ConfigurationPropertySources.get(environment)) {
      if (each instanceof IterableConfigurationPropertySource
          && each.getUnderlyingSource() instanceof EnumerablePropertySource<?> source
          && !(source instanceof SystemEnvironmentPropertySource)) {
        keys.check(source);
      }
    }
    try {
      return Binder.get(environment)
          .bind(PREFIX, Bindable.of(WindowLimitProperties.class), keys.new Handler())
          .orElseGet(() -> new Binder(List.of()).bindOrCreate(PREFIX, WindowLimitProperties.class));
    } catch (BindException e) {
      // The cause stays behind: its message quotes values, which may be recipients.
      throw TOP.mistake(
          e.getName().toString(),
          "cannot be read",
          "Check its form, and that a list's positions start at 0 and have no gaps.");
    }
  }

  private void check(EnumerablePropertySource<?> source) {
    for (String key : source.getPropertyNames()) {
      List<String> elements =
          ELEMENT
              .matcher(key)
              .results()
              .map(found -> found.group(1) == null ? found.group() : found.group(1))
              .toList();
      if (!elements.isEmpty() && Section.relaxed(elements.get(0)).equals(Section.relaxed(PREFIX))) {
        check(elements.subList(1, elements.size()), source.getProperty(key));
      }
    }
  }

  private void check(List<String> elements, @Nullable Object value) {
    String path = PREFIX;
    ResolvableType type = ResolvableType.forClass(WindowLimitProperties.class);
    for (String element : elements) {
      Class<?> shape = type.toClass();
      if (shape.isRecord()) {
        type = component(path, shape, element);
        path += "." + element;
      } else if (shape == Map.class) {
        type = type.getGeneric(1);
        path += "." + element;
        checkName(path, element);
      } else if (shape == List.class && element.matches("\\d{1,4}")) {
        type = type.getGeneric(0);
        path += "[" + element + "]";
      } else {
        throw TOP.mistake(path, "has keys under it", form(type));
      }
    }
    boolean empty =
        value == null
            || value.toString().isEmpty()
            || (value instanceof Map<?, ?> map && map.isEmpty());
    if (!takesValue(type) && (!empty || (type.toClass().isRecord() && !elements.isEmpty()))) {
      throw TOP.mistake(path, empty ? "is empty" : "is a single value", form(type));
    }
  }

  private static ResolvableType component(String path, Class<?> shape, String key) {
    Map<String, RecordComponent> components = components(shape);
    for (RecordComponent component : components.values()) {
      if (Section.relaxed(component.getName()).equals(Section.relaxed(key))) {
        return ResolvableType.forType(component.getGenericType());
      }
    }
    if (shape == OverrideProperties.class && Section.nearest(key, components.keySet()).isEmpty()) {
      // It may be a recipient written as a key.
      throw TOP.mistake(path, "has an unknown key", form(ResolvableType.forClass(shape)));
    }
    throw TOP.under(path).unknown(key, components.keySet());
  }

  private void checkName(String path, String name) {
    if (!NAME.matcher(name).matches()) {
      throw TOP.mistake(
          path,
          "has the name '" + name + "'",
          "Use lower-case letters a to z, digits and dashes, and start with a letter.");
    }
    String other = paths.putIfAbsent(Section.relaxed(path), name);
    if (other != null && !other.equals(name)) {
      throw TOP.mistake(
          path,
          "differs from '" + other + "' only in dashes, so Spring would merge the two",
          "Rename one.");
    }
  }

  private static boolean takesValue(ResolvableType type) {
    Class<?> shape = type.toClass();
    return shape == List.class
        ? takesValue(type.getGeneric(0))
        : shape != Map.class && !shape.isRecord();
  }

  private static String form(ResolvableType type) {
    Class<?> shape = type.toClass();
    if (takesValue(type)) {
      return shape == List.class
          ? "Write a value in quotes, or a list of them."
          : "Write a single value, in quotes if it has a colon.";
    }
    Class<?> entry =
        shape.isRecord() ? shape : type.getGeneric(shape == Map.class ? 1 : 0).toClass();
    String keys = " keys from: " + String.join(", ", components(entry).keySet()) + ".";
    if (shape == List.class) {
      return "Write a list: start each entry with '- ', and give it" + keys;
    }
    return (shape == Map.class ? "Write names under it, each with" : "Give it") + keys;
  }

  private static Map<String, RecordComponent> components(Class<?> shape) {
    Map<String, RecordComponent> components = new LinkedHashMap<>();
    for (RecordComponent component : shape.getRecordComponents()) {
      components.put(DataObjectPropertyName.toDashedForm(component.getName()), component);
    }
    return components;
  }

  private final class Handler implements BindHandler {

    /**
     * An environment variable can only spell sms-bulk as SMSBULK. Spring applies it to sms-bulk,
     * and without this would also make a second channel called smsbulk.
     */
    @Override
    public <T> @Nullable Bindable<T> onStart(
        ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
      String written = paths.get(Section.relaxed(name.toString()));
      return written == null || written.equals(name.getLastElement(Form.ORIGINAL)) ? target : null;
    }

    /** Boot 3.5 fails on a key with nothing under it, which is all that the check lets by. */
    @Override
    public @Nullable Object onFailure(
        ConfigurationPropertyName name, Bindable<?> target, BindContext context, Exception error)
        throws Exception {
      if (error instanceof ConverterNotFoundException) {
        return null;
      }
      throw error;
    }
  }
}
