// JSON lines to and from Python, on a socket of their own: flying-squid takes standard input for server commands.
import { Socket } from "node:net";
import { createInterface } from "node:readline";

const socket = new Socket({ fd: Number(process.argv[2]) });

export function send(message: object): void {
  socket.write(`${JSON.stringify(message)}\n`);
}

/** The process ends when Python does, however that comes about. */
export function listen<Request>(hear: (request: Request) => void): void {
  socket.on("error", quit).on("close", quit);
  createInterface({ input: socket })
    .on("error", quit)
    .on("line", (line) => hear(JSON.parse(line)));
}

/** Tells Python why this process cannot go on. */
export function giveUp(error: unknown): void {
  // A refused connection to a name with several addresses has a code, and no message.
  const { message, code, stack }: Partial<NodeJS.ErrnoException> = error instanceof Error ? error : {};
  socket.end(`${JSON.stringify({ error: message || code || String(error), stack })}\n`, quit);
}

// The exit hooks of libraries could keep it waiting.
function quit(): void {
  process.kill(process.pid, "SIGKILL");
}
