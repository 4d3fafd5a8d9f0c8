"""Liquidates loans when an oracle's price changes. It sleeps, and pays nothing, while the price stands still.

blocktimer run examples/liquidator.toml
"""

import json

import pvm_host

MIN_COLLATERAL_PERCENT = 150
# One fire looks at every loan, so their number has to fit in its gas limit.
MAX_LOANS = 50


class Liquidator:
    def init(self, oracle):
        self.oracle = oracle
        self.loans = {}
        pvm_host.set_state_watch(self.address, [(oracle, b"price")], b"")

    def add_loan(self, payload):
        """{"borrower": address, "collateral": amount, "debt": amount}"""
        if pvm_host.context()["sender"] != self.deployer:
            raise PermissionError("only the lender may add a loan")
        loan = json.loads(payload)
        borrower = bytes.fromhex(loan["borrower"].removeprefix("0x"))
        if borrower in self.loans or len(self.loans) >= MAX_LOANS:
            raise ValueError(f"there is room for one loan a borrower, and {MAX_LOANS} in all")
        if not _is_safe(loan["collateral"], loan["debt"], self._price()):
            raise ValueError(f"the collateral must be worth {MIN_COLLATERAL_PERCENT}% of the debt")
        self.loans[borrower] = [loan["collateral"], loan["debt"]]

    def handle_timer(self, payload):
        # One fire can stand for several changes, so ask for the price as it is now.
        price = self._price()
        for borrower, (collateral, debt) in list(self.loans.items()):
            if not _is_safe(collateral, debt, price):
                del self.loans[borrower]
                pvm_host.emit_event("Liquidated", borrower)

    def open_loans(self, payload):
        return str(len(self.loans)).encode()

    def _price(self):
        return int(pvm_host.call_actor(self.oracle, "price"))


def _is_safe(collateral, debt, price):
    return 100 * collateral * price >= MIN_COLLATERAL_PERCENT * debt
