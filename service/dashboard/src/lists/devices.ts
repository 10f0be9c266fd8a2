// The farm: its devices, and those who wait for one.

import { css, html, LitElement, type TemplateResult } from "lit";
import { customElement } from "lit/decorators.js";
import { Smartphone } from "lucide";
import { type Device, DeviceState, type Pool, type QueueEntry } from "#api/farm";
import { attempt, farm, paged } from "../api.ts";
import { ago, mentions } from "../format.ts";
import { empty, icon, problem, searchBox } from "../parts.ts";
import { Poll } from "../poll.ts";
import { link, param, Routed, setParams } from "../route.ts";
import { listStyles } from "./list-page.ts";

const STATES: Record<DeviceState, [word: string, look: string]> = {
  [DeviceState.UNSPECIFIED]: ["unknown", "muted"],
  [DeviceState.FREE]: ["free", "passed"],
  [DeviceState.LEASED]: ["leased", "running"],
  [DeviceState.QUARANTINED]: ["quarantined", "failed"],
};

const stateOf = (device: Device) => STATES[device.state] ?? STATES[DeviceState.UNSPECIFIED];

async function survey() {
  const [{ pools, configProblem }, devices, queue] = await Promise.all([
    farm.listPools({ pageSize: 1000 }),
    paged(farm.listDevices, (page) => page.devices),
    paged(farm.listQueue, (page) => page.entries),
  ]);
  return { pools, configProblem, devices, queue };
}

@customElement("tl-devices")
export class Devices extends LitElement {
  static override styles = [
    listStyles,
    css`
      .card .item { cursor: default; }
      .item > svg { width: 18px; height: 18px; }
      .item button { width: 76px; justify-content: center; }
      .position { width: 18px; font-weight: 650; text-align: center; }
      .notice { white-space: pre-wrap; }
    `,
  ];

  readonly #farm = new Poll(this, survey);

  constructor() {
    super();
    new Routed(this);
  }

  #device(device: Device): TemplateResult {
    const { id, pool, platform, version, model, tags, draining, sessionId, holder, since } = device;
    const [word, look] = stateOf(device);
    const drain = () =>
      attempt(farm.drainDevice({ deviceId: id, pool, draining: !draining })).then(() => this.#farm.refresh());
    const note = device.problem || holder;
    return html`<article class="item" aria-label=${`Device ${id}`}>
      ${icon(Smartphone)}
      <div class="grow">
        <div class="row"><h2 class="cut">${model || id}</h2>${tags.map((tag) => html`<span class="chip muted">${tag}</span>`)}</div>
        <p class="muted cut" title=${note}>${[`${platform} ${version}`, id, note].filter(Boolean).join(" · ")}</p>
      </div>
      ${draining ? html`<span class="chip warning">draining</span>` : ""}
      ${sessionId ? html`<a class="chip ${look}" href=${link("sessions")}>${word}</a>` : html`<span class="chip ${look}">${word}</span>`}
      <span class="number">${ago(since)}</span>
      <button @click=${drain}>${draining ? "Resume" : "Drain"}</button>
    </article>`;
  }

  #pool(pool: Pool | undefined, name: string, devices: Device[]): TemplateResult {
    const source = pool ? [pool.appiumUrl, pool.discovery && `found by ${pool.discovery}`] : ["no longer configured"];
    return html`<section class="stack" aria-label=${`Pool ${name}`}>
      <div class="row"><h3>${name}</h3><span class="muted cut">${source.filter(Boolean).join(" · ")}</span></div>
      ${problem(pool?.problem ?? "")}
      <div class="card">${devices.length > 0 ? devices.map((device) => this.#device(device)) : empty("No devices")}</div>
    </section>`;
  }

  #waiter({ position, wanted, caller, since }: QueueEntry): TemplateResult {
    return html`<div class="item" role="listitem">
      <span class="position">${position}</span>
      <div class="grow"><h2 class="cut">${wanted}</h2><p class="muted cut">${caller}</p></div>
      <span class="number">${ago(since)}</span>
    </div>`;
  }

  override render(): TemplateResult {
    const { pools = [], devices = [], queue = [], configProblem = "" } = this.#farm.value ?? {};
    const matches = (device: Device) =>
      mentions(
        param("q"),
        device.id,
        device.platform,
        device.version,
        device.model,
        stateOf(device)[0],
        ...device.tags,
      );
    const names = [...new Set([...pools.map(({ name }) => name), ...devices.map(({ pool }) => pool)])];
    const section = (name: string) =>
      this.#pool(
        pools.find((pool) => pool.name === name),
        name,
        devices.filter((each) => each.pool === name && matches(each)),
      );
    const none = empty(
      "No pool is configured",
      html`Pools are in <code>touchline.toml</code>. Without one, requests go to the default Appium server.`,
    );
    return html`<div class="page stack">
      <div class="row"><h1 class="grow">Devices</h1>${searchBox("Search devices", param("q"), (q) => setParams({ q }))}</div>
      ${problem(this.#farm.error)}
      ${problem(configProblem && `The last sound configuration holds, because of this:\n${configProblem}`)}
      ${this.#farm.value && names.length === 0 ? html`<div class="card">${none}</div>` : names.map(section)}
      ${queue.length > 0 ? html`<h3>Queue</h3><div class="card" role="list" aria-label="Queue">${queue.map((each) => this.#waiter(each))}</div>` : ""}
    </div>`;
  }
}
