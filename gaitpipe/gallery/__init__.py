"""Enrolling people from footage, and recognising them in other footage."""

from gaitpipe.gallery.answers import Answer, Candidate, Clip, Enrolment, Person, Walker
from gaitpipe.gallery.gallery import Gallery

__all__ = ["Answer", "Candidate", "Clip", "Enrolment", "Gallery", "Person", "Walker"]
