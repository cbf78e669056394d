"""Usage: relay.py PORT TARGET_PORT CONTROL_FILE. The process behind relay.lua.

On SIGUSR1 it reads one command from the control file, obeys it and prints "done". It also prints the first
bytes that each side of a connection sends.
"""

import asyncio
import signal
import sys
from pathlib import Path


class Relay:
    def __init__(self, target_port):
        self.target_port = target_port
        self.delay_seconds = 0.0
        self.flowing = asyncio.Event()
        self.flowing.set()
        self.writers = set()

    def obey(self, command, milliseconds=None):
        if command == "delay":
            self.delay_seconds = float(milliseconds) / 1000
        elif command == "silence":
            self.flowing.clear()
        elif command == "resume":
            self.flowing.set()
        elif command == "cut":
            for writer in self.writers:
                writer.transport.abort()
        print("done", flush=True)

    async def receive(self, reader, queue):
        """Stamps each chunk as it arrives, so that the delays of chunks in flight do not add up."""
        chunk, is_first = True, True
        while chunk:
            try:
                chunk = await reader.read(65536)
            except OSError:
                chunk = b""
            if is_first:
                print("opening", chunk[:8].hex(), flush=True)
            is_first = False
            await queue.put((asyncio.get_running_loop().time() + self.delay_seconds, chunk))

    async def forward(self, reader, writer):
        queue = asyncio.Queue(256)
        receiving = asyncio.create_task(self.receive(reader, queue))
        try:
            while True:
                due, chunk = await queue.get()
                await asyncio.sleep(due - asyncio.get_running_loop().time())
                await self.flowing.wait()
                if not chunk:
                    writer.write_eof()
                    return
                writer.write(chunk)
                await writer.drain()
        except OSError:
            writer.transport.abort()
        finally:
            receiving.cancel()

    async def serve(self, client_reader, client_writer):
        try:
            target_reader, target_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
        except OSError:
            client_writer.close()
            return
        pair = {client_writer, target_writer}
        self.writers |= pair
        await asyncio.gather(self.forward(client_reader, target_writer), self.forward(target_reader, client_writer))
        self.writers -= pair
        for writer in pair:
            writer.close()


async def main(port, target_port, control_file):
    relay = Relay(int(target_port))
    control = Path(control_file)
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, lambda: relay.obey(*control.read_text().split()))
    listener = await asyncio.start_server(relay.serve, "127.0.0.1", int(port), backlog=1024)
    await listener.serve_forever()


asyncio.run(main(*sys.argv[1:]))
