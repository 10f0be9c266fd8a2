// Runs the scenarios that test_scenarios.py sends, one a line, and answers each with its verdict.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { inspect } from "node:util";
import touchline from "touchline";
import * as helpers from "./helpers.mjs";

const names = { ...touchline, ...helpers, assert };
const client = await touchline.connect();

for await (const line of createInterface({ input: process.stdin })) {
  const { source, baseUrl, ...given } = JSON.parse(line);
  const page = await client.browser({ baseUrl });
  try {
    const scenario = new Function(...Object.keys(names), `return (...given) => { return (${source})(...given) }`);
    await scenario(...Object.values(names))({ page, client, ...given });
    console.log('"passed"');
  } catch (error) {
    console.log(JSON.stringify(inspect(error)));
  } finally {
    await page.close();
  }
}
