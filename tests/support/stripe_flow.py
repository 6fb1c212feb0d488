"""One flow through the Stripe world, printed as JSON: `python stripe_flow.py seahaven|worldhost`.

The same script runs under both hosts. It seeds the world's random stream itself, so that even the
generated ids agree and the outputs can be compared whole.
"""

import json
import sys

PACKAGE = "seahaven_stripe_world"

if sys.argv[1] == "worldhost":
    import worldhost
    import worldhost_http

    world = worldhost.load_world(f"seahaven/{PACKAGE}+{PACKAGE}.http_api:handle")

    def request(inst, *parts):
        response = worldhost_http.send(inst, worldhost_http.Request(*parts))
        return response.status, response.headers, response.body
else:
    from seahaven.http import HttpRequest
    from seahaven_stripe_world import world
    from seahaven_stripe_world.http_api import handle

    def request(inst, *parts):
        with inst.bulk() as ctx:
            response = handle(ctx, HttpRequest(*parts))
        return response.status, response.headers, response.body_bytes


import seahaven  # noqa: E402  # Under worldhost, naming the world is what provides it.

ACCOUNT = {"stripe_context": "acct_0NGvb3Cz7hWRKLEp", "livemode": False}
GOOD_CARD, DECLINED_CARD = "4242424242424242", "4000000000000341"
outcomes = []


@world.instance_startup
def same_ids(ctx):
    ctx.ids.random.seed(1)


def call(inst, tool, **arguments):
    try:
        outcome = {"result": inst.call(tool, **arguments)}
    except seahaven.ToolError as error:
        outcome = {"error": error.to_dict()}
    outcomes.append({"call": arguments.get("stripe_api_operation_id", tool), **outcome})
    return outcome.get("result")


def tool_flow(inst):
    def api(operation, **parameters):
        tool = "stripe_api_read" if operation.startswith("Get") else "stripe_api_write"
        return call(inst, tool, stripe_api_operation_id=operation, parameters=parameters, **ACCOUNT)

    call(inst, "list_available_accounts_or_orgs")
    call(inst, "get_stripe_account_info")
    call(inst, "manage_stripe_accounts")
    call(inst, "stripe_api_search", intent="create", resource="customer", **ACCOUNT)
    call(inst, "stripe_api_details", stripe_api_operation_id="PostCustomers", **ACCOUNT)
    ada = api("PostCustomers", email="ada@example.com", name="Ada É", metadata={"a": "1"})["id"]
    gone = api("PostCustomers", email="gone@example.com")["id"]
    api("PostCustomersCustomer", customer=ada, description="regular")
    http(inst, "DELETE", f"/v1/customers/{gone}")
    api("GetCustomers", limit=10)
    api("GetCustomersSearch", query="email:'ada@example.com'")
    product = api("PostProducts", name="Plan")["id"]
    monthly = {"product": product, "currency": "usd", "recurring": {"interval": "month"}}
    price = api("PostPrices", unit_amount=1500, **monthly)["id"]
    api("PostCoupons", percent_off=25, duration="once")
    api("GetPrices", expand=["data.product"])
    subscription = api(
        "PostSubscriptions", customer=ada, items=[{"price": price}], trial_period_days=7
    )["id"]
    api(
        "PostSubscriptionsSubscriptionExposedId",
        subscription_exposed_id=subscription,
        metadata={"b": "2"},
    )
    api("DeleteSubscriptionsSubscriptionExposedId", subscription_exposed_id=subscription)
    invoice = api(
        "PostInvoices", customer=ada, collection_method="send_invoice", days_until_due=30
    )["id"]
    api("PostInvoiceitems", customer=ada, invoice=invoice, amount=4200, currency="usd")
    api("PostInvoicesInvoiceFinalize", invoice=invoice)
    api("PostInvoicesInvoiceFinalize", invoice=invoice)
    api("GetInvoices", customer=ada)
    api("PostInvoicesInvoiceVoid", invoice=invoice)
    paid = paid_intent(inst, ada)
    api("PostRefunds", payment_intent=paid, amount=500)
    api("PostRefunds", payment_intent=paid, amount=999_999)
    api("GetPaymentIntents")
    api("GetCharges")
    api("GetBalance")
    api("GetCustomersCustomer", customer="cus_missing")
    api("PostCustomers", nonsense=1)
    api("PostPrices", currency="usd")
    api("PostNoSuchThing")
    api("GetIssuingCards")
    call(inst, "stripe_api_search", intent="list", resource="refund", limit="5", **ACCOUNT)
    call(inst, "stripe_api_read", parameters=[], extra=1)
    call(inst, "stripe_api_search", intent="a", resource="b", **ACCOUNT | {"livemode": True})


def http(inst, method, path, body="", **headers):
    sent = {
        "authorization": "Bearer sk_test_1",
        "content-type": "application/x-www-form-urlencoded",
    }
    sent |= {name.replace("_", "-"): value for name, value in headers.items()}
    status, answered, answer = request(inst, method, path, "", tuple(sent.items()), body.encode())
    lowered = [[name.lower(), value] for name, value in answered]
    outcomes.append({"http": path, "status": status, "headers": lowered, "body": answer.decode()})
    return json.loads(answer)


def paid_intent(inst, customer):
    """A declined payment, then one that is sent twice, through the HTTP API."""

    def order(number):
        card = f"type=card&card[number]={number}&card[exp_month]=12&card[exp_year]=2031"
        method = http(inst, "POST", "/v1/payment_methods", card)["id"]
        http(inst, "POST", f"/v1/payment_methods/{method}/attach", f"customer={customer}")
        return f"amount=2000&currency=usd&confirm=true&customer={customer}&payment_method={method}"

    http(inst, "POST", "/v1/payment_intents", order(DECLINED_CARD))
    good = order(GOOD_CARD)
    for _ in range(2):
        paid = http(inst, "POST", "/v1/payment_intents", good, idempotency_key="k")
    http(inst, "GET", "/v1/customers", authorization="")
    http(inst, "GET", "/v1/nowhere")
    return paid["id"]


with world.instance(
    now="2026-06-01T09:00:00.000Z", clock_mode="fixed", startup={"livemode": False}
) as inst:
    tool_flow(inst)
    state = inst.state()
    tools = [[tool["name"], tool["description"]] for tool in inst.tools()]

# Seahaven gives a request no call number, so the numbers of later calls differ too.
log = [record | {"i": None} for record in state["state"]["db"]["log"]]
json.dump({"format": state["format"], "tools": tools, "outcomes": outcomes, "log": log}, sys.stdout)
