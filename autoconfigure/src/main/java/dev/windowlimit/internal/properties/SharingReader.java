package dev.windowlimit.internal.properties;

import dev.windowlimit.internal.config.Section;
import dev.windowlimit.internal.model.Selector;
import dev.windowlimit.internal.model.SelectorSyntax;
import dev.windowlimit.internal.model.Sharing;
import dev.windowlimit.internal.properties.WindowLimitProperties.ChannelProperties;
import dev.windowlimit.internal.properties.WindowLimitProperties.WeightProperties;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads and checks a channel's share-by and weights. */
final class SharingReader {

  private static final double LEAST_WEIGHT = 0.001;
  private static final double MOST_WEIGHT = 1000;

  private SharingReader() {}

  static @Nullable Sharing read(Section section, ChannelProperties written) {
    Selector by =
        section.optional("share-by", written.shareBy(), SelectorSyntax::parse).orElse(null);
    if (by == null && !written.weights().isEmpty()) {
      throw section.missing("share-by", "Weights match its values: add it, or remove them.");
    }
    Map<String, Double> weights = new HashMap<>();
    for (WeightProperties each : written.weights()) {
      Section entry = section.under("weights[" + weights.size() + "]");
      if (each.match() == null) {
        throw entry.missing("match", "Give the caller's value for share-by.");
      }
      double weight =
          entry
              .optional("weight", each.weight(), SharingReader::weight)
              .orElseThrow(() -> entry.missing("weight", "Give one, such as 3."));
      if (weights.put(LimitReader.matchedText(entry, "match", each.match()), weight) != null) {
        throw entry.mistake("match", "is the same as an earlier one", "Remove one.");
      }
    }
    return by == null ? null : new Sharing(by, weights);
  }

  private static double weight(String text) {
    double weight = text.strip().matches("\\d+(\\.\\d+)?") ? Double.parseDouble(text) : 0;
    if (weight < LEAST_WEIGHT || weight > MOST_WEIGHT) {
      throw new IllegalArgumentException("Write a number from 0.001 to 1000, such as 3 or 0.5.");
    }
    return weight;
  }
}
