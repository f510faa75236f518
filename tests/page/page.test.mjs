// What someone who was sent only the page can find out. browsers.sh has made the pages.
import assert from "node:assert/strict";
import {execFileSync} from "node:child_process";
import {readFileSync} from "node:fs";
import {after, test} from "node:test";

import {launch, Reader} from "./reader.mjs";

const browser = await launch();
after(() => browser.close());

const reportOf = name => JSON.parse(readFileSync(`${name}.json`));

function reading(title, name, steps, width) {
  test(title, async () => {
    const reader = await Reader.open(browser, name, width);
    await steps(reader, reader.page);
    await reader.close();
  });
}

reading("a pause lies on the time axis", "congested_then_paused", async (reader, page) => {
  await page.click("article a");
  assert.match(await reader.text(".status"), /Pause: at most 6\.2 ms, from 0\.000600 s/);
  await reader.press("Show all");
  assert.deepEqual(await reader.texts(".plot .band"), ["Pause: at most 6.2 ms, from 600 µs"]);
  const [from, to] = await reader.span(".plot .pause");
  assert.ok(from > 0.05 && from < 0.15 && to > 0.9, `${from} to ${to}`);
  await reader.photograph("pause");
});

reading("a stall is shaded whole, with its start and length", "outage_full_queue", async reader => {
  const [label, ...others] = await reader.texts(".plot .band");
  assert.match(label, /^Timeout: 3\.26 s, from 45\.\d+ ms$/);
  assert.deepEqual(others, []);
  const [shaded, retries] = [await reader.box(".plot .wait"), await reader.box('.plot [data-kind="Timeout"]')];
  assert.ok(shaded.left < retries.left && shaded.right > retries.right - 10);
  await reader.photograph("stall");
});

reading("each event is counted, named and marked, and the last says so", "write_loss", async reader => {
  for (const [index, [lost, nak]] of [[21, 38], [99, 113], [184, 197]].entries()) {
    await reader.press("Next event");
    assert.match(await reader.text(".status"),
                 new RegExp(`^Event ${index + 1} of 3: Sequence NAK: frame ${nak},.*Lost after the capture point: frame ${lost},`));
    for (const mark of [".plot .chosen", '.plot [data-kind="Lost after the capture point"]']) {
      const [from, to] = await reader.span(mark);
      assert.ok(from > 0 && to < 1, mark);
    }
  }
  await reader.photograph("loss");
  await reader.press("Next event");
  assert.match(await reader.text(".status"), /^There is no later event\. Event 3 of 3/);
  await reader.press("Previous event");
  assert.match(await reader.text(".status"), /^Event 2 of 3/);
});

reading("a packet that never came by has its place", "write_loss_at_receiver", async reader => {
  await reader.press("Next event");
  assert.match(await reader.text(".status"), /^Event 1 of 3: .*Lost before the capture point: not in the capture, PSN 1048585/);
});

reading("the last of many losses has its single packets", "long", async (reader, page) => {
  const count = Number((await reader.text(".status")).replace(/\D/g, ""));
  assert.ok(count > 200);
  await reader.press("Next event");
  for (let i = 1; i < count; ++i) await page.evaluate(() => document.activeElement.click());
  assert.match(await reader.text(".status"), new RegExp(`^Event ${count} of ${count}: Sequence NAK: frame .*point: frame`));
  await page.$eval(".plot", plot => plot.focus());
  for (let i = 0; i < 3; ++i) {
    await page.keyboard.press("ArrowRight");
    assert.match(await reader.text(".status"), /^\w+: frame \d+, PSN/);
  }
});

reading("every troubled connection has a plot, or its frames and filter", "many", async (reader, page) => {
  const {findings} = reportOf("many"), troubled = new Set(findings.flatMap(finding => finding.streams));
  assert.deepEqual((await reader.texts("#connections a")).map(Number).sort(), [...troubled].sort());
  await page.click("#connections tbody tr:nth-child(40) td:nth-child(4)");
  assert.match(await reader.text(":target figcaption"), new RegExp(`^Stream ${await reader.text("#connections tr:nth-child(40) a")}:`));
  assert.ok(await reader.isOnScreen(":target"));

  await page.click("#connections tbody tr:nth-child(80) td:nth-child(4)");
  const [stream, frames, filter] = await reader.texts(":target td");
  assert.equal(frames, `network_loss: ${findings.find(one => one.streams[0] === Number(stream)).frames.join(", ")}`);
  assert.match(filter, /infiniband\.bth\.destqp/);
  assert.ok(await reader.isOnScreen(":target"));
});

reading("a finding and the worst row lead to the direction that the text names", "both_ways", async (reader, page) => {
  const [named] = (await reader.text("article p")).match(/\S+ QP 0x\w+/);
  for (const link of ["article a", "#connections a"]) {
    await page.click(link);
    assert.match(await reader.text(":target figcaption"), new RegExp(`^Stream 1: requests from ${named} `));
    assert.equal((await reader.texts(":target .plot .band")).length, 1);
  }
  assert.deepEqual(await reader.texts("#plot-1a .plot .band"), []);
});

reading("QPs sort by their number", "many", async reader => {
  await reader.press("B", "#connections");
  const ends = (await reader.texts("#connections td:nth-child(4)")).map(text => text.split(" QP "));
  const neighbours = ends.slice(1).map((end, i) => [ends[i], end]).filter(([a, b]) => a[0] === b[0]);
  assert.ok(neighbours.length > 50);
  assert.deepEqual(neighbours.filter(([a, b]) => Number(a[1]) > Number(b[1])), []);
});

reading("a drag in the margin leaves the plot as it was, and one into the plot zooms", "write_loss", async (reader, page) => {
  await page.$eval(".plot", plot => plot.scrollIntoView());
  const whole = await reader.texts(".plot text"), plot = await reader.box(".plot"), y = plot.top + 100;
  await reader.drag(plot.left + 5, plot.left + 50, y);
  assert.deepEqual(await reader.texts(".plot text"), whole);
  await reader.drag(plot.left + 5, plot.left + 400, y);
  assert.notDeepEqual(await reader.texts(".plot text"), whole);
  assert.ok((await reader.box('.plot [data-kind="Data"]')).width > plot.width / 2);
});

reading("the keyboard finds a frame and copies its filter", "write_loss", async (reader, page) => {
  const tabTo = async label => {
    for (let i = 0; await page.evaluate(() => document.activeElement.textContent) !== label; ++i) {
      assert.ok(i < 100, `Tab does not reach ${label}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Enter");
  };
  await tabTo("Next event");
  await tabTo("Copy");
  await page.waitForFunction(() => document.activeElement.textContent === "Copied");
  await page.keyboard.press("Tab");
  await page.keyboard.press("ArrowLeft");
  assert.match(await reader.text(".status"), /^Data: frame 37,/);
  assert.equal(await reader.paste(), "frame.number in {21, 38}");
});

reading("a narrow window keeps its text legible", "outage_full_queue", async (reader, page) => {
  const smallest = await page.$$eval("svg text", all => Math.min(...all.map(text => text.getBoundingClientRect().height)));
  assert.ok(smallest >= 11, `${smallest} px`);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await reader.photograph("narrow");
}, 400);

reading("A4 has every column and every problem", "mixed", async (reader, page) => {
  const {verdict} = reportOf("mixed"), sentences = await reader.texts("article > p");
  assert.ok(verdict.length > 4 && sentences.length === verdict.length);
  const columns = await reader.texts("#connections td:last-child, #time th, #headers th");
  await page.pdf({path: "page.pdf", format: "a4", margin: {left: "1cm", right: "1cm", top: "1cm", bottom: "1cm"}});
  const letters = text => text.normalize("NFKC").replace(/\s/g, "");
  const printed = letters(execFileSync("pdftotext", ["-raw", "page.pdf", "-"], {encoding: "utf8"}));
  assert.deepEqual([...sentences, ...columns].filter(text => !printed.includes(letters(text))), []);
});

test("dark mode is dark, and its marks and text stand out", async t => {
  const dark = await launch({isDark: true});
  t.after(() => dark.close());
  const reader = await Reader.open(dark, "write_loss");
  const brightness = (selector, property) => reader.page.$$eval(selector, (all, property) => all.map(
    one => getComputedStyle(one)[property].match(/\d+/g)?.slice(0, 3).reduce((sum, part) => sum + part / 765, 0) ?? 1), property);
  assert.ok(Math.max(...await brightness("body, article, th", "backgroundColor")) < 0.2);
  for (const [selector, property] of [["p, td, a", "color"], [".plot text", "fill"], ['.plot [style^="fill: none"]', "stroke"]]) {
    assert.ok(Math.min(...await brightness(selector, property)) > 0.45, selector);
  }
  await reader.photograph("dark");
  await reader.close();
});
