import gc

from example import OPEN, Ticket, report
from probes import start_watchdog

gc.disable()
ticket = Ticket()
ticket.cycle = ticket
OPEN[id(ticket)] = "open"
del ticket

start_watchdog()
report(lambda _: gc.collect())  # as any allocation under the lock may do
print(f"open tickets: {report(len)}")
