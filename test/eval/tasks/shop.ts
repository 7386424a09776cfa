// Model-written tasks in a small Python project. For tuning.
import { gone, holds, python, type Task } from "../task";

const COUNTRIES = "AT BE BG CH CY CZ DE DK EE ES FI FR GB GR HR HU IE IS IT LT LU LV MT NL NO PL PT RO SE SI SK".split(
  " ",
);
const rule = (code, index) => `def shipping_${code.toLowerCase()}(weight):
    """The price of a parcel to ${code}, in cents."""
    if weight > 20:
        return ${2000 + index * 10}
    return ${500 + index * 10}
`;

const files = {
  "README.md": "# Shop\n\nA small shop back end. Run the tests with `python3 -m unittest`.\n",
  "settings.json": `{
  "currency": "EUR",
  "mail": {
    "host": "localhost",
    "port": 25
  },
  "features": ["cart", "coupons"]
}
`,
  "report.py": `from shop.cart import Cart

cart = Cart()
for number in range(1, 14):
    cart.add(f"item{number}", number * 37, number % 4 + 1)
print("Lines:", len(cart.lines))
print("Total:", cart.total())
`,
  "shop/__init__.py": "",
  "shop/config.py": `import os

DEBUG = os.environ.get("SHOP_DEBUG") == "1"
TAX_RATE = 0.19
MAX_ITEMS = 50
SESSION_MINUTES = 30
`,
  "shop/prices.py": `from shop.config import TAX_RATE


def add_tax(cents):
    return round(cents * (1 + TAX_RATE))


def discount(cents, percent):
    """Take a percentage off a price."""
    return round(cents * (100 - percent) / 100)


def fmt(cents):
    return f"{cents / 100:.2f} EUR"
`,
  "shop/cart.py": `from shop.config import MAX_ITEMS
from shop.prices import add_tax


class Cart:
    def __init__(self):
        self.lines = []

    def add(self, name, cents, quantity=1):
        if len(self.lines) >= MAX_ITEMS:
            raise ValueError("The cart is full")
        self.lines.append((name, cents, quantity))

    def total(self):
        net = sum(cents * quantity for _, cents, quantity in self.lines)
        return add_tax(net)

    def average_price(self):
        return sum(cents for _, cents, _ in self.lines) / len(self.lines)
`,
  "shop/mail.py": `from shop.prices import add_tax, fmt


def confirmation(name, cents):
    return f"Dear {name}, we have recieved your order of {fmt(add_tax(cents))}."
`,
  "shop/shipping.py": COUNTRIES.map(rule).join("\n\n"),
  "tests/__init__.py": "",
  "tests/test_prices.py": `import unittest

from shop.prices import discount, fmt


class PricesTest(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(discount(1000, 10), 900)

    def test_fmt(self):
        self.assertEqual(fmt(1250), "12.50 EUR")
`,
};
const project = { files };
const TESTS = "python3 -m unittest\n";

export const shop: Task[] = [
  {
    name: "shop-value",
    kind: "change a value",
    project,
    prompt: "Sessions should last 45 minutes instead of 30.",
    solution: [["shop/config.py", "MINUTES = 30", "MINUTES = 45"]],
    check: python(
      "from shop.config import *\nassert (SESSION_MINUTES, MAX_ITEMS, TAX_RATE, DEBUG) == (45, 50, 0.19, False)",
    ),
  },
  {
    name: "shop-bug",
    kind: "fix a named bug",
    project,
    prompt: "Cart.average_price crashes with ZeroDivisionError when the cart is empty. It should return 0 then.",
    solution: [["shop/cart.py", "/ len(self.lines)", "/ max(1, len(self.lines))"]],
    check: python(`from shop.cart import Cart
c = Cart()
assert c.average_price() == 0
c.add("a", 100); c.add("b", 300)
assert (c.average_price(), c.total()) == (200, 476)`),
  },
  {
    name: "shop-test",
    kind: "fix a failing test",
    project,
    plant: [["shop/prices.py", "(100 - percent)", "(100 + percent)"]],
    prompt: "`python3 -m unittest` fails. Fix the code, not the test.",
    solution: [["shop/prices.py", "(100 + percent)", "(100 - percent)"]],
    check: TESTS + python("from shop.prices import *\nassert (discount(200, 50), add_tax(100)) == (100, 119)"),
  },
  {
    name: "shop-function",
    kind: "add a function",
    project,
    prompt: "Add a method item_count to Cart in shop/cart.py that returns the sum of all quantities.",
    solution: [["shop/cart.py", "", "\n    def item_count(self):\n        return sum(q for _, _, q in self.lines)\n"]],
    check: python(`from shop.cart import Cart
c = Cart(); c.add("a", 100, 2); c.add("b", 300, 3)
assert (c.item_count(), c.average_price(), c.total()) == (5, 200, 1309)`),
  },
  {
    name: "shop-create",
    kind: "create a file",
    project,
    prompt: "Create a .gitignore that ignores __pycache__ and .env",
    solution: [[".gitignore", "", "__pycache__\n.env\n"]],
    check: "git -c core.excludesFile= check-ignore -q .env\ngrep -q __pycache__ .gitignore\n",
  },
  {
    name: "shop-string",
    kind: "find and fix a string",
    project,
    prompt: 'Customers see the typo "recieved" somewhere. Find it and correct it.',
    solution: [["shop/mail.py", "recieved", "received"]],
    check: python(`from shop.mail import confirmation
assert confirmation("Al", 100) == "Dear Al, we have received your order of 1.19 EUR."`),
  },
  {
    name: "shop-rename",
    kind: "rename across files",
    project,
    prompt: "Rename add_tax to with_tax everywhere.",
    solution: ["prices", "cart", "mail"].map((name) => [`shop/${name}.py`, "add_tax", "with_tax"]),
    check: `${gone("add_tax")}${TESTS}python3 report.py\n${holds("shop/mail.py", "with_tax(cents)")}`,
  },
  {
    name: "shop-json",
    kind: "edit JSON",
    project,
    prompt: 'In settings.json, set the mail port to 587 and add "wishlist" to the features.',
    solution: [
      ["settings.json", "25", "587"],
      ["settings.json", '"coupons"', '"coupons", "wishlist"'],
    ],
    check: python(`import json
assert json.load(open("settings.json")) == {"currency": "EUR", "mail": {"host": "localhost", "port": 587}, "features": ["cart", "coupons", "wishlist"]}`),
  },
  {
    name: "shop-long",
    kind: "edit a long file",
    project,
    prompt:
      "In shop/shipping.py, shipping_no should treat parcels as heavy above 15 kg, not 20. Leave the other countries alone.",
    solution: [["shop/shipping.py", 'NO, in cents."""\n    if weight > 20', 'NO, in cents."""\n    if weight > 15']],
    check: python(`from shop import shipping
for i, code in enumerate(${JSON.stringify(COUNTRIES)}):
    f = getattr(shipping, "shipping_" + code.lower())
    assert (f(15), f(16), f(21)) == (500 + i * 10, (2000 if code == "NO" else 500) + i * 10, 2000 + i * 10)`),
  },
  {
    name: "shop-question",
    kind: "answer a question",
    project,
    prompt: "How many lines can a cart hold before it is full?",
    answer: /\b50\b/,
  },
  {
    name: "shop-run",
    kind: "run and report",
    project,
    prompt: "Run report.py and tell me the total that it prints.",
    answer: /\b9,?599\b/,
  },
  {
    name: "shop-module",
    kind: "create a file",
    project,
    prompt:
      "Write a new module shop/stock.py with a function in_stock(levels, name). levels is a dict of counts; return True if the name is in it with a count above zero.",
    solution: [["shop/stock.py", "", "def in_stock(levels, name):\n    return levels.get(name, 0) > 0\n"]],
    check: python(`from shop.stock import in_stock
assert [in_stock({"a": 1, "b": 0}, n) for n in "abc"] == [True, False, False]`),
  },
];
