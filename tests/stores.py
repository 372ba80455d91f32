"""Looking into a service's database, and damaging it."""

from sqlalchemy import func, select

from app.database.tables import chunks, links


def damage(database, version, place=-1):
    """Flip one bit in a chunk of the version: by default its last, with 0 its base."""
    with database.writing() as connection:
        chain = select(links.c.chunk_id).where(links.c.version == version).order_by(links.c.place)
        chunk = chunks.c.id == connection.scalars(chain).all()[place]
        data = bytearray(connection.scalar(select(chunks.c.data).where(chunk)))
        data[len(data) // 2] ^= 1
        connection.execute(chunks.update().where(chunk).values(data=bytes(data)))


def unused_chunks(database):
    with database.reading() as connection:
        return connection.scalar(select(func.count()).where(chunks.c.id.not_in(select(links.c.chunk_id))))
