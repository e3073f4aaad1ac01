import { render } from "preact";
import { App } from "./app";
import { unpack } from "./data";
import "./style.css";

const root = document.getElementById("page") as HTMLElement;

unpack(document.getElementById("data")?.textContent ?? "").then(
  (page) => {
    root.textContent = "";
    document.title = `fathom: ${page.report.command.join(" ")}`;
    render(<App page={page} />, root);
  },
  (error: unknown) => {
    root.textContent = `This page is damaged, or the browser is older than 2023: ${String(error)}`;
  },
);
