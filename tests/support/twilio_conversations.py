"""Drives a Conversations API at the address in the first argument with the real `twilio` SDK."""

import sys
from datetime import datetime

from twilio.base.exceptions import TwilioRestException
from twilio.http.http_client import TwilioHttpClient
from twilio.rest import Client

URL = sys.argv[1]


class OnlyTheEpisode(TwilioHttpClient):
    requests = 0

    def request(self, method, url, *arguments, **options):
        assert url.startswith(f"{URL}/"), url
        self.requests += 1
        return super().request(method, url, *arguments, **options)


def is_gone(item):
    try:
        item.fetch()
    except TwilioRestException as error:
        return error.status == 404
    return False


http = OnlyTheEpisode()
client = Client("AC" + "0" * 32, "dummy", http_client=http)
client.conversations.base_url = URL
conversations = client.conversations.v1.conversations

made = [conversations.create(friendly_name=f"Room {n}", timers_closed="P1D") for n in range(5)]
room = conversations(made[0].sid)
assert made[0].sid.startswith("CH") and isinstance(made[0].date_created, datetime)
assert room.fetch().friendly_name == "Room 0"
assert room.update(state="inactive").friendly_name == "Room 0"
assert [each.sid for each in conversations.list(state="inactive")] == [made[0].sid]
before = http.requests
assert [each.sid for each in conversations.list(page_size=2)] == [each.sid for each in made]
assert http.requests - before == 3
second = conversations.page(page_size=2).next_page()
assert [each.sid for each in second.previous_page()] == [each.sid for each in made[:2]]

said = [room.messages.create(author="ada", body=f"Hello {n} & é") for n in range(5)]
message = room.messages(said[1].sid)
assert message.fetch().conversation_sid == made[0].sid
assert said[1].update(body="Edited").author == "ada" and message.fetch().body == "Edited"
assert [each.sid for each in room.messages.list(page_size=2)] == [each.sid for each in said]
newest_first = room.messages.list(order="desc", page_size=2)
assert [each.sid for each in newest_first] == [each.sid for each in reversed(said)]
assert conversations(made[1].sid).messages.list() == []
assert message.delete() and is_gone(message) and len(room.messages.list()) == 4
assert room.delete() and is_gone(room) and is_gone(said[0]) and len(conversations.list()) == 4
print("done")
