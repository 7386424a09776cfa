// A chat in a process of its own, for a test to kill. Arguments: the store's folder, the workspace and the mode.
import { ChatStore } from "../../src/chats/store";
import { testChat } from "./chat";

const [home, folder, mode = "bypassPermissions"] = process.argv.slice(2);
const storage = new ChatStore(home).create();
const { chat } = testChat({ model: { env: process.env }, folder, storage, mode });
const turn = chat.send("Do the work");
chat.transcript.updates.on((event) => event.type === "start" && console.log(chat.id));
turn.then(() => chat.close());
