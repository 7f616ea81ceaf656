// Preloaded into the reference server, which would otherwise listen on every interface and at a fixed port.
const { Server } = require("node:net");

const listen = Reflect.get(Server.prototype, "listen");
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => process.send(this.address().port));
};
process.on("disconnect", () => process.exit());
