import { parseJson, uuid } from "./encoding.js";
import { isPage, type Reply } from "./http.js";
import { Queue } from "./queue.js";
import { Store } from "./store.js";
import type { ClientOptions, DeviceTelemetry, ErrorDetails, NetworkState } from "./types.js";

const PHONE = "phone";
const MAX_WAITING_LOGS = 200;
const MAX_MESSAGE_CHARS = 4_000;

/** Mobile logs wait in a line of their own, so that an unreachable portal never delays the user's work. */
export class Logs {
  readonly queue: Queue;

  constructor(
    private readonly options: ClientOptions,
    private readonly network: () => NetworkState,
    private readonly onError: (error: unknown) => void,
  ) {
    const store = new Store(options.storage, "errata.log.");
    this.queue = new Queue(store, options, {
      session: async () => ({ user: PHONE, headers: { Authorization: `Bearer ${options.mobileKey}` } }),
      online: () => network().is_internet_reachable !== false,
      isIntercepted: (_, reply) => !isFromPortal(reply),
      answered: async (entry, { status }) => {
        if (status !== 200) onError(new Error(`The portal answered a mobile log with ${status}.`));
        await store.remove(entry.id);
      },
      held: async (entry, { reason }) => {
        if (reason === "unauthorized" && entry === store.entries()[0]) {
          onError(new Error("The portal refused mobileKey."));
        }
      },
      onError,
    });
  }

  /** Telemetry is read now, when it explains the failure, and not when the log is finally sent. */
  async add(details: ErrorDetails, correlationId: string = uuid()): Promise<void> {
    const { mobileKey, portalUrl, application } = this.options;
    if (!mobileKey) return;
    const json = {
      event_id: uuid(),
      timestamp: new Date().toISOString(),
      correlation_id: correlationId,
      client_application: application,
      network_state: this.network(),
      device_telemetry: await this.device().catch(this.onError),
      error_details: { ...details, system_message: details.system_message?.slice(0, MAX_MESSAGE_CHARS) },
    };
    const { store } = this.queue;
    await store.add({ url: `${portalUrl}/api/v1/client-logs`, json }, async () => PHONE);
    await Promise.all(
      store
        .entries()
        .slice(0, -MAX_WAITING_LOGS)
        .map((oldest) => store.remove(oldest.id)),
    );
    void this.queue.drain();
  }

  private async device(): Promise<DeviceTelemetry | undefined> {
    return this.options.device?.();
  }
}

function isFromPortal(reply: Reply): boolean {
  if (typeof (parseJson(reply.text) as { accepted?: unknown } | null)?.accepted === "number") return true;
  // A proxy's 413 is a page too, and that log will never fit.
  return !reply.redirected && reply.status >= 400 && (reply.status === 413 || !isPage(reply));
}
