RATES = {"DE": 0.19, "FR": 0.20}


def with_tax(cents, country):
    return round(cents * (1 + RATES[country]))
