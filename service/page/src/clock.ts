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

/** Lets the tasks that are already queued run, such as a framework's render. */
export const nextTask = (): Promise<void> =>
  wait((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      port1.close();
      done();
    };
    port2.postMessage(null);
  });

export const nextFrame = (): Promise<void> =>
  wait((done) => {
    requestAnimationFrame(done);
    setTimeout(done, 100);
  });
