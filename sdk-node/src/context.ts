// What a session shares with its locators, keyboard, mouse and assertions.

import {
  type ActionOptions,
  type FilePath,
  known,
  oneOrMore,
  source,
  type Text,
  textMatch,
  toJson,
  type WaitOptions,
  waitTime,
} from "./arguments.js";
import type { Channel } from "./channel.js";
import { flag, type Init, string } from "./codec.js";
import { type File, jpegQuality, pieces, saved } from "./files.js";
import { Api } from "./generated/api.js";
import type * as v1 from "./generated/v1.js";

export type Query = Init<v1.Locator>;

export interface ScreenshotOptions extends WaitOptions {
  path?: FilePath;
  /** Makes it a JPEG, as a path that ends in .jpg does. From 1 to 100. */
  quality?: number;
}

export async function outcome(response: Promise<{ outcome?: v1.Outcome }>): Promise<v1.Outcome> {
  return (await response).outcome ?? { note: "" };
}

export class Context {
  readonly api: Api;

  constructor(
    readonly channel: Channel,
    public defaultTimeout: number | undefined,
    private readonly baseUrl = "",
  ) {
    this.api = new Api(channel);
  }

  /** The fields of a request that waits. `own` names the call's other options. */
  waiting(options: WaitOptions, own = ""): { timeout: number | undefined } {
    return { timeout: waitTime(known(options, `${own} timeout signal`).timeout) ?? this.defaultTimeout };
  }

  /** The fields that every action's request has. */
  acting(options: ActionOptions, own = ""): { timeout: number | undefined; observe: Init<v1.Observe> | undefined } {
    return {
      ...this.waiting(options, `${own} observe`),
      observe: flag("observe", options.observe ?? false) ? {} : undefined,
    };
  }

  absolute(url: string): string {
    // A whole URL stays as it was written.
    return this.baseUrl && !URL.canParse(string("url", url)) ? new URL(url, this.baseUrl).href : string("url", url);
  }

  urlMatch(url: Text, ignoreCase?: boolean): Init<v1.TextMatch> {
    return textMatch(
      "url",
      typeof url === "string" && !url.startsWith("*") ? this.absolute(url) : url,
      false,
      ignoreCase,
    );
  }

  async evaluate<Result>(
    locator: Query | undefined,
    script: unknown,
    argument: unknown,
    options: WaitOptions,
  ): Promise<Result> {
    const request = {
      script: source(script),
      locator,
      argumentJson: toJson("argument", argument),
      ...this.waiting(options),
    };
    return JSON.parse((await this.api.page.evaluate(request, options)).json);
  }

  async screenshot(area: Init<v1.ScreenshotRequest>, options: ScreenshotOptions, own = ""): Promise<Buffer> {
    const request = { ...area, ...this.waiting(options, `path quality${own && ` ${own}`}`) };
    const { image } = await this.api.page.screenshot(
      { ...request, jpegQuality: jpegQuality(options.path, options.quality) },
      options,
    );
    return saved(image, options.path);
  }

  async upload(locator: Query | undefined, files: File | readonly File[], options: ActionOptions): Promise<v1.Outcome> {
    const acting = this.acting(options);
    const fileIds = [];
    for (const file of oneOrMore(files)) fileIds.push((await this.api.element.stageFile(pieces(file), options)).fileId);
    return outcome(this.api.element.upload({ locator, fileIds, ...acting }, options));
  }
}
