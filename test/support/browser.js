// The system's Chromium, for the tests of a file that calls `withBrowser`.

import { execaSync } from "execa";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

/** Returns `visit`, which opens a fresh tab. Its test fails on any uncaught error or breach of the security policy. */
export function withBrowser() {
  let browser;
  beforeAll(async () => {
    const found = execaSync("sh", ["-c", "command -v chromium || command -v chromium-browser"]);
    browser = await chromium.launch({ executablePath: found.stdout });
  });
  afterAll(() => browser?.close());

  return async function visit(link, options = DESKTOP) {
    const page = await browser.newPage(options);
    const faults = [];
    page.setDefaultTimeout(45_000);
    page.on("pageerror", (error) => faults.push(error.message));
    await page.exposeFunction("reportFault", (fault) => faults.push(fault));
    await page.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => window.reportFault(event.violatedDirective)),
    );
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    await page.goto(link);
    return page;
  };
}

export const linkOf = async (box) => (await box.cli(["open", "--print"])).stdout;
export const panel = (page, name) => page.getByRole("region", { name, exact: true });
export const list = (page, name) => page.getByRole("list", { name, exact: true });
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();

/** Waits until the statechart marks this state as active. */
export const lit = (page, state) =>
  page.locator(`.active:is([data-state="${state}"], [data-state$=".${state}"])`).waitFor();

/** Opens a page of the dashboard, once the tab has signed in. */
export async function go(page, fragment) {
  await page.getByRole("searchbox").waitFor();
  await page.evaluate((hash) => location.assign(hash), fragment);
}

/** Presses a dialog's button, and waits until the dialog has gone. */
export async function confirm(page, name) {
  const pressed = button(page.getByRole("dialog"), name);
  await pressed.click();
  await pressed.waitFor({ state: "detached" });
}
