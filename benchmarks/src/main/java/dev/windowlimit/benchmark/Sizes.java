package dev.windowlimit.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.windowlimit.benchmark.gateway.Phones;
import dev.windowlimit.benchmark.gateway.Work;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;

/** How the cost of a request grows with its recipients, for each way of naming them. */
final class Sizes implements Section {
  static final String FORM = "Content-Type: application/x-www-form-urlencoded";

  private static final List<Integer> SIZES = List.of(1, 10, 100, 1_000, 10_000);
  private static final String RATE = "rate: " + Settings.AMPLE;
  private static final int CALLERS = 8;

  private final List<Shape> shapes = new ArrayList<>();
  private final Map<String, Work.Sends> sends = new LinkedHashMap<>();

  /** Makes the request that carries these recipients to a route. */
  private interface Encoder {
    Request encode(String route, List<String> phones);
  }

  /** One way of naming recipients. Its route has a twin without the limiter. */
  private record Shape(String name, String route, Encoder encoder) {}

  private record Case(String route, int size) {}

  @Override
  public void configure(Settings settings, Options options) {
    Encoder json = (route, phones) -> Request.of(route, Phones.json(phones), Request.JSON);
    add(settings, "`json:to`", "json", "json:to", RATE, json);
    add(
        settings,
        "`json:messages.to`",
        "nested",
        "json:messages.to",
        RATE,
        (route, phones) ->
            Request.of(
                route,
                "{\"messages\":[{\"to\":\"" + String.join("\"},{\"to\":\"", phones) + "\"}]}",
                Request.JSON));
    add(
        settings,
        "`json:to`, gzip",
        "gzip",
        "json:to",
        RATE,
        (route, phones) ->
            Request.of(route, gzip(Phones.json(phones)), Request.JSON, "Content-Encoding: gzip"));
    add(
        settings,
        "`form:to`",
        "form",
        "form:to",
        RATE,
        (route, phones) -> Request.of(route, "to=" + encoded(phones), FORM));
    // The provider would refuse so long a line, so these three lose it on the way there.
    add(
        settings,
        "`query:to`",
        "query",
        "query:to",
        RATE,
        (route, phones) -> Request.to(route + "?to=" + encoded(phones)),
        "RemoveRequestParameter=to");
    add(
        settings,
        "`header:to`",
        "header",
        "header:to",
        RATE,
        (route, phones) -> Request.of(route, "{}", Request.JSON, "To: " + String.join(",", phones)),
        "RemoveRequestHeader=to");
    add(
        settings,
        "`path:to`",
        "path",
        "path:to",
        RATE,
        (route, phones) -> Request.to(route + "/" + String.join(",", phones)),
        "SetPath=/path");
    add(
        settings,
        "`json:to`, cap with `phone-region`",
        "phones",
        "json:to",
        RATE + ", per: recipient, phone-region: CN",
        json);
    sends.put("`WindowLimiter`", Work.Sends.to("json"));
    sends.put("`WindowLimiter`, cap with `phone-region`", Work.Sends.to("phones"));
  }

  @Override
  public void run(Rig rig, Report report) {
    Gateway gateway = rig.gateway();
    Map<Case, Traffic> cases = new LinkedHashMap<>();
    for (int size : SIZES) {
      for (Shape shape : shapes) {
        for (String route : List.of(shape.route(), plain(shape.route()))) {
          cases.put(
              new Case(route, size),
              gateway.requests(CALLERS, shape.encoder().encode(route, Phones.from(0, size))));
        }
      }
      sends.forEach((name, work) ->
          cases.put(new Case(name, size), gateway.decisions(CALLERS, work.recipients(0, size))));
    }
    Results<Case, Rounds.Turn> results =
        Rounds.on(rig, rig.options().brief())
            .admitting(cases.keySet(), key -> Objects.requireNonNull(cases.get(key)), report);

    String sizes = Report.columns(SIZES);
    report.table("µs a request (growth), by recipients" + sizes);
    List<Double> growth = new ArrayList<>();
    shapes.forEach(shape -> growth.add(costRow(report, results, shape.name(), shape.route())));
    sends.keySet().forEach(name -> growth.add(costRow(report, results, name, name)));
    report.target(
        "Steepest cost growth for ten times the recipients",
        Target.atMost(12),
        Collections.max(growth));

    report.table("Throughput ÷ a plain route, by recipients" + sizes);
    for (Shape shape : shapes) {
      List<Object> cells = new ArrayList<>(List.of(shape.name()));
      SIZES.forEach(size ->
          cells.add(
              micros(results, plain(shape.route()), size)
                  .over(micros(results, shape.route(), size))));
      report.row(cells.toArray());
    }
  }

  /** Returns the row's steepest step. */
  private static double costRow(
      Report report, Results<Case, Rounds.Turn> results, String name, String route) {
    return report.growthRow(
        name, SIZES.stream().map(size -> micros(results, route, size)).toList());
  }

  private static Figure micros(Results<Case, Rounds.Turn> results, String route, int size) {
    return results.of(new Case(route, size), Rounds.Turn::micros);
  }

  private void add(
      Settings settings,
      String name,
      String route,
      String selector,
      String limit,
      Encoder encoder,
      String... after) {
    String path = selector.startsWith("path:") ? "/{to}" : "";
    String ours = Settings.windowLimit("channel: " + route + ", recipients: '" + selector + "'");
    settings.channel(route, "limits: {only: {" + limit + "}}");
    settings.routeWithPath(
        route, path, Stream.concat(Stream.of(ours), Stream.of(after)).toArray(String[]::new));
    settings.routeWithPath(plain(route), path, after);
    shapes.add(new Shape(name, route, encoder));
  }

  private static String plain(String route) {
    return "plain-" + route;
  }

  private static String encoded(List<String> phones) {
    return URLEncoder.encode(String.join(",", phones), UTF_8);
  }

  private static byte[] gzip(String text) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (GZIPOutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }
}
