// The frame around every page: navigation, theme, signing in, and messages.

import "@lit-labs/virtualizer";
import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement, query, state } from "lit/decorators.js";
import { keyed } from "lit/directives/keyed.js";
import { Film, FlaskConical, Keyboard, Radio, Smartphone, SunMoon, X } from "lucide";
import { service, setToken } from "./api.ts";
import "./compare-page.ts";
import { Keys, SHORTCUTS } from "./keys.ts";
import "./lists/devices.ts";
import "./lists/runs.ts";
import "./lists/sessions.ts";
import "./lists/traces.ts";
import { icon, iconButton } from "./parts.ts";
import { link, param, path, Routed, setParams } from "./route.ts";
import "./run/page.ts";
import { base } from "./styles.ts";
import "./trace/view.ts";

const THEME_KEY = "touchline.theme";
const SECTIONS = [
  ["runs", "Runs", FlaskConical],
  ["traces", "Traces", Film],
  ["sessions", "Live", Radio],
  ["devices", "Devices", Smartphone],
] as const;

function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
}

function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  applyTheme();
}

@customElement("tl-app")
export class App extends LitElement {
  static override styles = [
    base,
    css`
      :host { display: flex; flex-direction: column; height: 100dvh; min-width: 960px; }
      .bar { height: 46px; gap: 2px; }
      .brand { margin-right: 18px; font-size: 14.5px; font-weight: 700; letter-spacing: -.01em; }
      .brand svg { width: 22px; height: 22px; }
      nav.row { gap: 2px; }
      nav a { height: 30px; padding: 0 11px; border-radius: 7px; font-weight: 550; color: var(--muted); }
      nav a:hover, nav a[aria-current="page"] { color: var(--text); background: var(--raised); }
      main { display: grid; flex: 1; grid-template: minmax(0, 1fr) / minmax(0, 1fr); min-height: 0; }
      form { place-self: center; width: 380px; padding: 26px; border: 1px solid var(--line); border-radius: 12px; background: var(--surface); }
      form button { justify-content: center; }
      dialog dl { grid-template-columns: auto auto; gap: 8px 28px; }
      .toast { position: fixed; z-index: 9; right: 16px; bottom: 16px; max-width: 520px; border: 1px solid; border-radius: 9px; }
    `,
  ];

  @state() accessor isRefused = false;
  @state() accessor failure = "";
  @query("dialog") accessor help!: HTMLDialogElement;

  constructor() {
    super();
    new Routed(this);
    new Keys(this, { "?": () => this.help.showModal() });
    service.addEventListener("refused", () => {
      this.isRefused = true;
    });
    service.addEventListener("failed", (event) => {
      this.failure = (event as CustomEvent<string>).detail;
    });
    applyTheme();
  }

  override willUpdate(): void {
    // Out of the address at once, so that a copied link does not carry it.
    if (param("token")) {
      this.#signIn(param("token"));
      setParams({ token: undefined });
    }
  }

  #signIn(token: string): void {
    setToken(token);
    this.isRefused = false;
  }

  #page(): TemplateResult {
    const [section, id, other] = path();
    if (section === "sessions") return html`<tl-sessions></tl-sessions>`;
    if (section === "devices") return html`<tl-devices></tl-devices>`;
    if (section === "compare" && id && other) return html`<tl-compare .ids=${[id, other]}></tl-compare>`;
    if (section === "traces") return id ? html`<tl-trace .traceId=${id}></tl-trace>` : html`<tl-traces></tl-traces>`;
    return id ? html`<tl-run .runId=${id}></tl-run>` : html`<tl-runs></tl-runs>`;
  }

  #signInForm(): TemplateResult {
    const submit = (event: SubmitEvent) => {
      event.preventDefault();
      this.#signIn(String(new FormData(event.target as HTMLFormElement).get("token")));
    };
    return html`<form class="stack" @submit=${submit}>
      <h1>The service needs its token</h1>
      <p class="muted">It is <code>TOUCHLINE_TOKEN</code>, or else in the file <code>token</code> of the service's data
        folder. <code>touchline trace show</code> prints a link that has it.</p>
      <input name="token" type="password" aria-label="Token" placeholder="Token" required autofocus>
      <button class="primary">Sign in</button>
    </form>`;
  }

  override render(): TemplateResult {
    const [current = "runs"] = path();
    const dismiss = () => {
      this.failure = "";
    };
    return html`
      <header class="bar row">
        <a class="brand row" href=${link("runs")}>
          <svg viewBox="0 0 24 24" aria-hidden="true"><rect width="24" height="24" rx="6" fill="#4f5bd5" />
            <path d="M5 17h14" stroke="#fff" stroke-width="2" stroke-linecap="round" /><circle cx="12" cy="11" r="3.5" fill="#fff" /></svg>
          Touchline
        </a>
        <nav class="row grow">${SECTIONS.map(
          ([page, label, shape]) =>
            html`<a class="row" href=${link(page)} aria-current=${page === current ? "page" : "false"}>${icon(shape)}${label}</a>`,
        )}</nav>
        ${iconButton("Keyboard shortcuts", Keyboard, () => this.help.showModal())}
        ${iconButton("Switch between light and dark", SunMoon, switchTheme)}
      </header>
      <main>${this.isRefused ? this.#signInForm() : keyed(path().join("/"), this.#page())}</main>
      ${this.failure && html`<div class="toast notice failed row" role="alert"><span class="grow">${this.failure}</span>${iconButton("Dismiss", X, dismiss)}</div>`}
      <dialog aria-label="Keyboard shortcuts" closedby="any"><div class="stack">
        <div class="row"><h1 class="grow">Keyboard shortcuts</h1>${iconButton("Close", X, () => this.help.close())}</div>
        <dl>${SHORTCUTS.map(([keys, effect]) => html`<dt class="row">${keys.map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${effect}</dd>`)}</dl>
      </div></dialog>`;
  }
}
