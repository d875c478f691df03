from collections.abc import Mapping
from typing import Any, cast

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from reviewapp.accounts import people
from reviewapp.base.api import shared, validated
from reviewapp.base.refusals import Refused
from reviewapp.projects import label_counts
from reviewapp.projects.access import item_for, project_for
from reviewapp.projects.models import Item, Permission, Project
from reviewapp.review import blinding, decisions, loaded_items, notes, predictions, queue
from reviewapp.review.cards import ItemSerializer, card
from reviewapp.review.models import Action, Decision, Source

MAX_HELD = 12


class SelectionSerializer(serializers.Serializer):
    model = serializers.CharField(default=None, allow_null=True, allow_blank=True)
    view = serializers.CharField(default=None, allow_null=True, allow_blank=True)
    audit_only = serializers.BooleanField(default=False)


class TakeSerializer(SelectionSerializer):
    count = serializers.IntegerField(min_value=1, max_value=MAX_HELD, default=1)


class LeasedItemSerializer(ItemSerializer):
    chosen_by = serializers.ChoiceField(Source.values, help_text="An `audit` item carries no prediction.")


class NoteSerializer(serializers.Serializer):
    author = serializers.CharField(allow_null=True, help_text="Null for a note that was imported.")
    at = serializers.DateTimeField()
    text = serializers.CharField()


class QueuedItemSerializer(LeasedItemSerializer):
    notes = NoteSerializer(many=True, help_text="Empty for a second opinion.")
    scored_by = serializers.IntegerField(allow_null=True, help_text="The id of the model version.")


class KeySerializer(serializers.Serializer):
    key = serializers.CharField(
        max_length=100, default="", allow_blank=True, help_text="Makes it safe to send this again."
    )


class UndoSerializer(KeySerializer):
    undoes = serializers.CharField(
        max_length=100,
        default="",
        allow_blank=True,
        help_text="The `key` of the decision that you mean. If another one stands, the answer is 409.",
    )


class NewDecisionSerializer(KeySerializer):
    label = serializers.CharField(max_length=30, help_text="One of the workflow's labels, or `skip`.")  # type: ignore[assignment]
    note = serializers.CharField(max_length=decisions.MAX_NOTE, default="", allow_blank=True)
    duration_ms = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=None, allow_null=True)
    revision = serializers.IntegerField(
        min_value=1, default=None, allow_null=True, help_text="Default: the one that was handed to you."
    )
    etag = serializers.CharField(
        max_length=100,
        default="",
        allow_blank=True,
        help_text="The item's, as you saw it. If its label has changed since, the answer is 409.",
    )
    overrule = serializers.BooleanField(
        default=None,
        allow_null=True,
        help_text="True: not a second opinion, even if the item was handed to you for one. "
        "False: 409 if another person's label stands, even for an admin.",
    )


class DecisionSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    item = serializers.IntegerField(source="item_id")
    revision = serializers.IntegerField()
    action = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    note = serializers.CharField()
    reviewer = serializers.CharField(allow_null=True)
    chosen_by = serializers.CharField(source="source")
    duration_ms = serializers.IntegerField(allow_null=True)
    model_said = serializers.SerializerMethodField(
        help_text="Null for a skip or an undo, after which the item may still be an audit."
    )
    created_at = serializers.DateTimeField()

    def get_model_said(self, decision: Decision) -> dict[str, Any] | None:
        return decision.model_said if decision.action == Action.LABEL else None


def _selection(asked: dict[str, Any]) -> queue.Selection:
    return queue.Selection(
        asked["model"] or None, asked["view"] or None, Source.AUDIT.value if asked["audit_only"] else None
    )


def _leased(held: list[queue.Held]) -> list[tuple[Item, str]]:
    """Each item with the reason that it was chosen, unless it has just been erased."""
    found = loaded_items.by_id([lease.item_id for lease in held])
    return [(found[lease.item_id], lease.source) for lease in held if lease.item_id in found]


def _card(project: Project, item: Item, source: str) -> dict[str, Any]:
    return {**card(project, blinding.forget_label(item), blind=source == Source.AUDIT), "chosen_by": source}


def _queued_cards(project: Project, leased: list[tuple[Item, str]]) -> list[dict[str, Any]]:
    # A labelled item is here for a second opinion, and its notes would give the first away.
    written = notes.by_item([item for item, _ in leased if not item.label])
    cards = []
    for item, source in leased:
        prediction = predictions.of(item)
        # The version tells an open screen that what it has loaded ahead is outdated.
        extra = {"notes": written[item.pk], "scored_by": prediction and prediction.version_id}
        cards.append(_card(project, item, source) | extra)
    return cards


@extend_schema(
    summary="The next item, leased to you",
    description="It is yours, and you get it again, until you decide or skip it or ten minutes pass.",
    tags=["review"],
    request=SelectionSerializer,
    responses={200: LeasedItemSerializer, 204: None},
)
@api_view(["POST"])
def next_item(request: Request, slug: str) -> Response:
    project = project_for(request.user, slug, may=Permission.REVIEW)
    among = _selection(validated(SelectionSerializer, request.data))
    if leased := _leased(queue.take(project=project, reviewer=people.signed_in(request), among=among)):
        return Response(_card(project, *leased[0]))
    if among.family and not project.scopes.filter(family=among.family).exists():
        raise Refused(f"This project has no {project.workflow.family_noun} “{among.family}”.")
    if among.name and not project.scopes.filter(name=among.name).exists():
        raise Refused(f"This project has no {project.workflow.scope_noun} “{among.name}”.")
    return Response(status=204)


@extend_schema(
    summary="Several next items, and the state of the queue",
    tags=["review"],
    request=TakeSerializer,
    responses=inline_serializer(
        "Queue",
        {
            "items": QueuedItemSerializer(many=True),
            "labelled": serializers.IntegerField(),
            "total": serializers.IntegerField(),
            "with_others": serializers.IntegerField(help_text="Counted only when there are no items."),
            "back_at": serializers.DateTimeField(allow_null=True),
        },
    ),
)
@api_view(["POST"])
def take(request: Request, slug: str) -> Response:
    project, reviewer = project_for(request.user, slug, may=Permission.REVIEW), people.signed_in(request)
    asked = validated(TakeSerializer, request.data)
    among = _selection(asked)
    held = queue.take(project=project, reviewer=reviewer, count=asked["count"], among=among)
    others = (
        queue.Elsewhere(0, None) if held else queue.elsewhere(project=project, reviewer=reviewer, among=among)
    )
    counts = label_counts.total(project)
    return Response(
        {
            "items": _queued_cards(project, _leased(held)),
            "labelled": counts.total() - counts[""],
            "total": counts.total(),
            "with_others": others.count,
            "back_at": others.back_at,
        }
    )


@extend_schema(methods=["GET"], summary="An item's history", responses=DecisionSerializer(many=True))
@extend_schema(
    methods=["POST"], summary="Decide", request=NewDecisionSerializer, responses={201: DecisionSerializer}
)
@extend_schema(tags=["review"])
@api_view(["GET", "POST"])
def item_decisions(request: Request, item_id: int) -> Response:
    if request.method == "GET":
        item = item_for(request.user, item_id, may=Permission.SEE)
        history = Decision.objects.filter(item=item)
        if blinding.hide_labels([item], request.user):
            history = history.filter(revision__lt=item.revision)
        history = history.select_related("reviewer").defer("content").order_by("pk")
        return Response(DecisionSerializer(history, many=True).data)
    item = item_for(request.user, item_id, may=Permission.REVIEW)
    sent = validated(NewDecisionSerializer, request.data)
    decision = decisions.record(
        item=item, reviewer=people.signed_in(request), more=cast(Mapping[str, Any], request.data), **sent
    )
    return Response(shared(DecisionSerializer).to_representation(decision), status=201)


@extend_schema(
    summary="Take back your label or skip",
    tags=["review"],
    request=UndoSerializer,
    responses={201: DecisionSerializer},
)
@api_view(["POST"])
def undo(request: Request, item_id: int) -> Response:
    item = item_for(request.user, item_id, may=Permission.REVIEW)
    sent = validated(UndoSerializer, request.data)
    decision = decisions.undo(item=item, reviewer=people.signed_in(request), **sent)
    return Response(shared(DecisionSerializer).to_representation(decision), status=201)
