// A person with a browser and a page. What it reports is what is on the screen.
import puppeteer from "puppeteer-core";

const {BROWSER, PROGRAM, SHOTS} = process.env;

export function launch({isDark = false} = {}) {
  const chromeOptions = ["--no-sandbox", "--disable-gpu", "--disable-quic", `--blink-settings=preferredColorScheme=${isDark ? 0 : 1}`];
  return puppeteer.launch({
    browser: BROWSER, executablePath: PROGRAM, timeout: 120_000,
    args: BROWSER === "chrome" ? chromeOptions : [],
    extraPrefsFirefox: {"layout.css.prefers-color-scheme.content-override": isDark ? 0 : 1},
  });
}

export class Reader {
  static async open(browser, name, width = 1300) {
    const page = await browser.newPage(), errors = [];
    page.on("pageerror", error => errors.push(error));
    await page.setViewport({width, height: 900});
    await page.goto(`file://${process.cwd()}/${name}.html`);
    return Object.assign(new Reader(), {page, errors});
  }

  async close() {
    await this.page.close();
    if (this.errors.length) throw this.errors[0];
  }

  texts(selector) { return this.page.$$eval(selector, all => all.map(one => one.textContent)); }
  async text(selector) { return (await this.texts(selector))[0]; }

  async press(label, within = "figure") {
    const button = await this.page.evaluateHandle(
      (label, within) => [...document.querySelectorAll(`${within} button`)].find(one => one.textContent === label), label, within);
    await button.click();
  }

  // In the window's pixels.
  box(selector) { return this.page.$eval(selector, one => one.getBoundingClientRect().toJSON()); }

  async isOnScreen(selector) {
    const {top, bottom} = await this.box(selector);
    return bottom > 0 && top >= -1 && top < this.page.viewport().height;
  }

  // The part of the plot's time that something covers, from 0 to 1.
  async span(selector) {
    const frame = await this.box("figure .frame"), {left, right} = await this.box(selector);
    return [left, right].map(x => (x - frame.left) / frame.width);
  }

  async drag(fromX, toX, y) {
    await this.page.mouse.move(fromX, y);
    await this.page.mouse.down();
    await this.page.mouse.move(toX, y, {steps: 3});
    await this.page.mouse.up();
  }

  async paste() {
    await this.page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
    await this.page.keyboard.down("Control");
    await this.page.keyboard.press("v");
    await this.page.keyboard.up("Control");
    return this.page.$eval("textarea", area => area.value);
  }

  async photograph(name, selector = "figure") {
    await this.page.$eval(selector, one => one.scrollIntoView());
    await this.page.screenshot({path: `${SHOTS}/${name}_${BROWSER}.png`});
  }
}
