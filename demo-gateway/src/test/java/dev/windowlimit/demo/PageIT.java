package dev.windowlimit.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.openqa.selenium.support.ui.ExpectedConditions.numberOfElementsToBe;
import static org.openqa.selenium.support.ui.ExpectedConditions.textMatches;
import static org.openqa.selenium.support.ui.ExpectedConditions.textToBe;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.support.ui.WebDriverWait;

/** Uses the page in headless Chromium, and leaves a screenshot in target/demo.png. */
class PageIT {
  private static final By WINDOW_RESULT = By.cssSelector("#window-result span");
  private static final By STOCK_RESULT = By.cssSelector("#stock-result span");
  private static final Pattern FINISHED = Pattern.compile("dropped by providers");

  @AutoClose private final RunningDemo demo = new RunningDemo();

  @AutoClose("quit")
  private final ChromeDriver browser = startBrowser();

  private final WebDriverWait patiently =
      new WebDriverWait(browser, Duration.ofSeconds(90), Duration.ofMillis(100));

  @BeforeEach
  void open() {
    setWidth(1280);
    browser.get(demo.url());
    patiently.until(numberOfElementsToBe(By.tagName("canvas"), 6));
  }

  @AfterEach
  void thePageHadNoErrorsAndLoadedNothingFromElsewhere() {
    assertThat(browser.manage().logs().get(LogType.BROWSER).getAll()).isEmpty();
    assertThat(
            (List<?>)
                browser.executeScript(
                    "return performance.getEntriesByType('resource').map(r => r.name)"))
        .isNotEmpty()
        .allSatisfy(url -> assertThat((String) url).startsWith(demo.url()));
  }

  @Test
  void theSwitchRunsTheSameBurstThroughTheStockLimiter() throws IOException {
    String emptyChart = smsChart();

    press("Send a burst");
    patiently.until(textMatches(WINDOW_RESULT, FINISHED));
    assertThat(browser.findElement(WINDOW_RESULT).getText()).startsWith("Burst: 0 dropped");
    assertThat(smsChart()).isNotEqualTo(emptyChart);
    awaitQuiet(false);

    browser.findElement(By.cssSelector("[role=switch]")).sendKeys(Keys.SPACE);
    patiently.until(textMatches(STOCK_RESULT, FINISHED));
    awaitQuiet(true);

    Map<Provider, Integer> offered =
        Map.of(Provider.SMS, 5600, Provider.APP, 960, Provider.WECHAT, 96);
    for (Provider provider : Provider.values()) {
      assertThat(demo.atProvider(provider, false).worstSecond())
          .isBetween(1, provider.messagesPerSecond);
      assertTableAccountsFor(offered.get(provider), provider, false);
      assertTableAccountsFor(offered.get(provider), provider, true);
    }
    Files.write(Path.of("target/demo.png"), browser.getScreenshotAs(OutputType.BYTES));
  }

  @Test
  void theCampaignAndLoginCodeButtonsWorkOnAPhoneSizedScreen() {
    setWidth(375);

    press("Send a login code");
    patiently.until(textMatches(WINDOW_RESULT, Pattern.compile("Login code: delivered in")));
    press("Start an SMS campaign");
    patiently.until(textMatches(WINDOW_RESULT, Pattern.compile("Campaign: 0 dropped")));

    assertTableAccountsFor(9001, Provider.SMS, false);
    assertThat((Long) browser.executeScript("return document.documentElement.scrollWidth"))
        .isLessThanOrEqualTo(375);
  }

  private void assertTableAccountsFor(long offered, Provider provider, boolean stock) {
    Account.Report arrived = demo.atProvider(provider, stock);
    long refused = offered - arrived.delivered() - arrived.violations();
    Map.of("violations", arrived.violations(), "delivered", arrived.delivered(), "refused", refused)
        .forEach((figure, count) -> {
          String cell =
              "#%s [data-figure=%s] td:nth-of-type(%d)"
                  .formatted(provider.id(), figure, stock ? 2 : 1);
          patiently.until(
              textToBe(By.cssSelector(cell), String.format(Locale.ENGLISH, "%,d", count)));
        });
  }

  private void awaitQuiet(boolean stock) {
    for (Provider provider : Provider.values()) {
      patiently.until(page -> demo.atProvider(provider, stock).arriving() == 0);
    }
  }

  private void press(String label) {
    browser.findElement(By.xpath("//button[.='" + label + "']")).click();
  }

  private String smsChart() {
    return (String)
        browser.executeScript("return document.querySelector('#sms canvas').toDataURL()");
  }

  private void setWidth(int width) {
    browser.executeCdpCommand(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 960, "deviceScaleFactor", 1.5, "mobile", false));
  }

  /** Naming both programs keeps Selenium from downloading its own. */
  private static ChromeDriver startBrowser() {
    var options = new ChromeOptions();
    options.setBinary(onPath("chromium", "chromium-browser", "google-chrome"));
    options.addArguments(
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync");
    if ("root".equals(System.getProperty("user.name"))) {
      options.addArguments("--no-sandbox"); // Chromium does not start as root without it.
    }
    var service = new ChromeDriverService.Builder().usingDriverExecutable(onPath("chromedriver"));
    return new ChromeDriver(service.build(), options);
  }

  private static File onPath(String... names) {
    String[] folders = System.getenv("PATH").split(File.pathSeparator, -1);
    return Stream.of(names)
        .flatMap(name -> Stream.of(folders).map(folder -> new File(folder, name)))
        .filter(File::canExecute)
        .findFirst()
        .orElseThrow(() ->
            new IllegalStateException(names[0] + " is not on PATH. scripts/test installs it."));
  }
}
