// Preloaded into NNI's server: NODE_OPTIONS="--require loopback.js".

// The server has no login and no option to choose its interface. Keep it to this machine.
const { Server } = require("net");
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  const hostless = typeof port === "number" && typeof rest[0] !== "string";
  return hostless ? listen.call(this, port, "127.0.0.1", ...rest.filter(Boolean)) : listen.call(this, port, ...rest);
};

// It gives a tuner 10 s to connect, which a busy machine can spend on importing NNI itself.
const later = setTimeout;
globalThis.setTimeout = Object.assign(
  (action, delay, ...rest) => later(action, String(action).includes("Tuner did not connect") ? 90000 : delay, ...rest),
  later,
);

// Under `carnas experiment`, it stops when that command is killed.
const parent = Number(process.env.CARNAS_EXPERIMENT_PID);
if (parent) {
  const watch = setInterval(() => {
    if (process.ppid !== parent) {
      clearInterval(watch);
      process.kill(process.pid, "SIGTERM");
    }
  }, 1000).unref();
}
