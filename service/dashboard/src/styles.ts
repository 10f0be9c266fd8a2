// What all components share. The colours are in index.html.

import { css } from "lit";

export const base = css`
  * { box-sizing: border-box; scrollbar-width: thin; scrollbar-color: var(--line) transparent; }
  :host { min-width: 0; min-height: 0; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: -2px; }
  a { color: inherit; text-decoration: none; }
  h1, h2, h3, p, pre, dl, dd { margin: 0; }
  h1 { font-size: 15px; font-weight: 650; }
  h2 { font-size: 13px; font-weight: 650; }
  h3 { font-size: 11px; font-weight: 600; letter-spacing: .05em; text-transform: uppercase; color: var(--muted); }
  pre, code { font: var(--mono); }
  pre { white-space: pre-wrap; overflow-wrap: anywhere; }
  svg { flex: none; width: 15px; height: 15px; }
  kbd { padding: 0 5px; border: 1px solid var(--line); border-radius: 4px; font: var(--mono); color: var(--muted); }
  dl { display: grid; grid-template-columns: max-content 1fr; gap: 4px 20px; align-content: start; align-items: baseline; }
  dt { color: var(--muted); }
  dd { overflow-wrap: anywhere; }

  button, .button {
    display: inline-flex; flex: none; align-items: center; gap: 6px; height: 28px; padding: 0 10px; white-space: nowrap;
    border: 1px solid var(--line); border-radius: 7px; font: inherit; font-weight: 500;
    color: var(--text); background: var(--surface); cursor: pointer;
  }
  button:hover, .button:hover { background: var(--raised); }
  button:disabled { opacity: .45; cursor: default; }
  button[aria-pressed="true"] { color: var(--accent); background: color-mix(in srgb, var(--accent) 12%, var(--surface)); }
  :is(button, .button).primary { border-color: transparent; color: var(--on-accent); background: var(--accent); }
  :is(button, .button).primary:focus-visible { outline-offset: 2px; }
  button.plain { padding: 0 6px; border-color: transparent; color: var(--muted); background: none; }
  button.plain:hover, button.plain[aria-pressed="true"] { color: var(--accent); background: var(--raised); }
  input {
    min-width: 0; height: 28px; padding: 0 9px; border: 1px solid var(--line); border-radius: 7px;
    font: inherit; color: inherit; background: var(--surface);
  }
  .search { position: relative; display: flex; align-items: center; min-width: 0; color: var(--muted); }
  .search svg { position: absolute; left: 8px; }
  .search input { flex: 1; width: 100%; padding-left: 29px; color: var(--text); background: var(--ground); }
  dialog, [popover] {
    padding: 18px; border: 1px solid var(--line); border-radius: 12px; color: inherit; background: var(--surface);
    box-shadow: 0 12px 40px #0003;
  }
  dialog::backdrop { background: #0006; }

  .row { display: flex; align-items: center; gap: 8px; min-width: 0; }
  .stack { display: grid; grid-template-columns: minmax(0, 1fr); align-content: start; gap: 10px; }
  .bar { flex: none; height: 44px; padding: 0 12px; border-bottom: 1px solid var(--line); background: var(--surface); }
  .grow { flex: 1; min-width: 0; }
  .cut { min-width: 0; overflow: clip; text-overflow: ellipsis; white-space: nowrap; }
  .muted { color: var(--muted); }
  .number { flex: none; color: var(--muted); font-size: 12px; font-variant-numeric: tabular-nums; white-space: nowrap; }
  .passed { color: var(--good); }
  .failed { color: var(--bad); }
  .running { color: var(--accent); }
  .interrupted, .warning { color: var(--warn); }
  .skipped, .ended, .pending { color: var(--muted); }
  .verdict { display: inline-flex; flex: none; }
  .verdict.running svg { animation: spin 1s linear infinite; }
  @keyframes spin { to { rotate: 1turn; } }
  @media (prefers-reduced-motion) { .verdict.running svg { animation: none; } }
  .chip {
    flex: none; padding: 1px 7px; border-radius: 99px; font-size: 11.5px; font-weight: 550; white-space: nowrap;
    background: color-mix(in srgb, currentColor 12%, transparent);
  }
  .notice { padding: 8px 14px; background: color-mix(in srgb, currentColor 9%, var(--surface)); }
  .empty { display: grid; flex: 1; place-content: center; justify-items: center; gap: 6px; padding: 28px; text-align: center; color: var(--muted); }
  .empty strong { font-size: 14px; color: var(--text); }

  /* Opaque, so that the compositor scrolls it without waiting for new rows. */
  lit-virtualizer { flex: 1; min-height: 0 !important; background: var(--surface); will-change: scroll-position; }
  .item { display: flex; align-items: center; gap: 8px; width: 100%; padding: 0 12px; cursor: pointer; }
  .item:hover { background: var(--raised); }
  .item[aria-selected="true"], .item[aria-current="true"] {
    background: color-mix(in srgb, var(--accent) 12%, var(--surface)); box-shadow: inset 2px 0 var(--accent);
  }
`;
