"""Argument types. They are the published schema, and the host checks them before a tool runs."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field


def _without_nul(text: str) -> str:
    # SQLite stores a NUL, but its text functions and search stop reading there.
    if "\0" in text:
        raise ValueError("it may not hold a NUL character")
    return text


def _not_too_long(text: str) -> str:
    # Not a maxLength: llama.cpp turns schemas into grammars, and refuses one so large.
    if len(text) > 65_536:
        raise ValueError("it may not be longer than 65,536 characters")
    return text


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it may not be blank")
    return _without_nul(text)


# Names of things that exist. Any short text is taken, so that a wrong one is NOT_FOUND.
Reference: TypeAlias = Annotated[str, Field(max_length=64)]
IssueKey: TypeAlias = Annotated[Reference, Field(description="An issue's key, such as ENG-12")]
TeamKey: TypeAlias = Annotated[Reference, Field(description="A team's key, such as ENG")]
UserId: TypeAlias = Annotated[Reference, Field(description="A user's id, from list_users")]
ProjectSlug: TypeAlias = Annotated[Reference, Field(description="A slug from list_projects")]
LabelName: TypeAlias = Annotated[Reference, Field(description="A name from list_labels")]
CommentId: TypeAlias = Annotated[Reference, Field(description="An id from list_comments")]
ActorId: TypeAlias = Annotated[
    Reference | None, Field(description="Act on behalf of this user. Only an admin may")
]

# Names of new things.
Slug: TypeAlias = Annotated[str, Field(max_length=64, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")]
NewTeamKey: TypeAlias = Annotated[str, Field(pattern=r"^[A-Z]{2,6}$")]
Email: TypeAlias = Annotated[str, Field(max_length=254, pattern=r"^[\w.+-]+@[\w-]+(\.[\w-]+)+$")]

Title: TypeAlias = Annotated[str, Field(max_length=255), AfterValidator(_not_blank)]
SearchQuery: TypeAlias = Annotated[str, Field(max_length=256), AfterValidator(_not_blank)]
Body: TypeAlias = Annotated[str, AfterValidator(_not_too_long), AfterValidator(_not_blank)]
Description: TypeAlias = Annotated[str, AfterValidator(_not_too_long), AfterValidator(_without_nul)]

Role: TypeAlias = Literal["admin", "member", "viewer"]
ProjectStatus: TypeAlias = Literal["planned", "active", "completed"]
Status: TypeAlias = Literal["backlog", "todo", "in_progress", "in_review", "done", "canceled"]
Priority: TypeAlias = Literal["low", "medium", "high", "urgent"]

Limit: TypeAlias = Annotated[int, Field(ge=1, le=100, description="The most items on a page")]
Cursor: TypeAlias = Annotated[
    Reference | None, Field(description="The next_cursor of the page before")
]
