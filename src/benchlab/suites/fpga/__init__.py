from benchlab.options import Values
from benchlab.suites.base import Plan, Suite


class FpgaSuite(Suite):
    name = "fpga"
    summary = "PLACEHOLDER"

    def missing(self, values: Values) -> str:
        return "PLACEHOLDER"

    def plan(self, values: Values) -> Plan:
        raise NotImplementedError
