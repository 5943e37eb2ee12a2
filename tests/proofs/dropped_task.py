import asyncio
import gc
import weakref

from example import notify

waiting = weakref.WeakSet()
delivered = []


async def work():
    reply = asyncio.get_running_loop().create_future()
    waiting.add(reply)
    delivered.append(await reply)


async def main():
    asyncio.get_running_loop().set_exception_handler(lambda _, error: print(error["message"]))
    notify(work())
    await asyncio.sleep(0)
    gc.collect()
    for reply in waiting:
        reply.set_result("delivered")
    await asyncio.sleep(0)
    print(*delivered)


asyncio.run(main())
