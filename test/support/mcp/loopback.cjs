// Preloaded into other people's servers, which would otherwise listen on every interface. It also reports the port.
const { Server } = require("node:net");

const listen = Server.prototype._listen2;
Server.prototype._listen2 = function (address, port, family, ...rest) {
  this.once("listening", () => process.send?.(this.address().port));
  return address ? listen.call(this, address, port, family, ...rest) : listen.call(this, "127.0.0.1", port, 4, ...rest);
};
