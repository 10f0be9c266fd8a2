// Waits that end even where frames are not drawn or scripts are switched off.

/** False in a sandboxed frame, where no listener or timer ever runs. */
export const runsScripts: boolean = (() => {
  let ran = false;
  const target = document.createTextNode("");
  target.addEventListener("probe", () => {
    ran = true;
  });
  target.dispatchEvent(new Event("probe"));
  return ran;
})();

const wait = (start: (done: () => void) => void): Promise<void> =>
  runsScripts ? new Promise((done) => start(() => done())) : Promise.resolve();

export const sleep = (milliseconds: number): Promise<void> => wait((done) => setTimeout(done, milliseconds));

// A channel is costly to make, so there is one.
let port: MessagePort | undefined;
const waitingForTask: (() => void)[] = [];

/** Lets the tasks that are already queued run, such as a framework's render. */
export const nextTask = (): Promise<void> =>
  wait((done) => {
    if (!port) {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => waitingForTask.shift()?.();
      port = port2;
    }
    waitingForTask.push(done);
    port.postMessage(null);
  });

export const nextFrame = (): Promise<void> =>
  wait((done) => {
    requestAnimationFrame(done);
    setTimeout(done, 100);
  });
