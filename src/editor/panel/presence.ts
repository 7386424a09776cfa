import type { Chat } from "../../chats/chat";
import { Emitter } from "../../util";
import type { Attention } from "../../view/protocol";

/** Where the user's keyboard is among the chats' views, and whether they are writing there. */
export class Presence {
  readonly changed = new Emitter();
  /** The view that had the keyboard last. The palette takes the focus from it without the user's leaving it. */
  last: { chat: Chat } | undefined;
  private readonly views = new Map<{ chat: Chat }, Attention>();

  report(view: { chat: Chat }, attention: Attention): void {
    if (attention.focused) this.last = view;
    if (attention.focused) this.views.set(view, attention);
    else this.views.delete(view);
    this.changed.fire();
  }

  focused(): { chat: Chat; writing: boolean } | undefined {
    const [view, attention] = [...this.views].findLast(([, { focused }]) => focused) ?? [];
    return view && attention && { chat: view.chat, writing: attention.writing };
  }
}
