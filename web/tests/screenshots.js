// Usage: node screenshots.js PAGE FOLDER [VIEW]...
// Pictures of the views, in both themes and at three widths, for a person to look at.
import { openView, viewTitles, withPage } from "./browser.js";

const [file, folder, ...wanted] = process.argv.slice(2);

await withPage(file, async (page) => {
  for (const [width, colorScheme] of [1280, 900, 390].flatMap((width) => [
    [width, "light"],
    [width, "dark"],
  ])) {
    await page.setViewportSize({ width, height: 768 });
    await page.emulateMedia({ colorScheme });
    await page.reload();
    await page.locator("nav").waitFor();
    for (const title of wanted.length ? wanted : await viewTitles(page)) {
      await openView(page, title);
      if (title === "Tree") await page.getByText("Hot path").click();
      await page.screenshot({ path: `${folder}/${title}-${width}-${colorScheme}.png` });
    }
  }
});
