import { api } from "./api.ts";
import type { Status } from "./status.ts";

async function refresh(): Promise<void> {
  const { state, detail }: Status = await api.runtime.sendMessage("status");
  document.getElementById("status")?.replaceChildren(`Touchline: ${state}`);
  document.getElementById("detail")?.replaceChildren(detail);
}

void refresh();
setInterval(refresh, 500);
